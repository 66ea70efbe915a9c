"""`ltr serve` at five times its capacity, then stopped with a stalled upload: `python benchmarks/overload.py travel`.

Requests arrive on a timer, whether or not earlier ones were answered, as real traffic does.
"""

import asyncio
import json
import statistics
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress

import click
import psutil
import uvloop

OVERLOAD = 5
MOST_CONNECTIONS = 800


class Client:
    def __init__(self, port):
        self.port, self.idle, self.opened = port, [], 0

    async def ask(self, path, body=None):
        if not self.idle:
            if self.opened >= MOST_CONNECTIONS:
                return "not sent"
            self.opened += 1
        reader, writer = self.idle.pop() if self.idle else await asyncio.open_connection("127.0.0.1", self.port)
        content = json.dumps(body).encode() if body else b""
        head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        writer.write(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content)
        answer = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(answer.partition(b"content-length: ")[2].split()[0]))
        self.idle.append((reader, writer))
        return int(answer.split()[1])


async def measure(server, port, query, seconds):
    client, body, memory = Client(port), {"query": query}, psutil.Process(server.pid).memory_info
    while server.poll() is None:
        with suppress(ConnectionError):
            await Client(port).ask("/health")
            break
        await asyncio.sleep(0.1)
    started = time.perf_counter()
    for _ in range(20):
        await asyncio.gather(*(client.ask("/rank", body) for _ in range(16)))
    capacity = 20 * 16 / (time.perf_counter() - started)

    waits, sizes, asked, started = [], [], [], time.perf_counter()

    async def watch():
        while (before := time.perf_counter()) - started < seconds:
            await Client(port).ask("/health")
            waits.append(1000 * (time.perf_counter() - before))
            sizes.append(memory().rss / 1e6)
            await asyncio.sleep(0.05)

    watching = asyncio.create_task(watch())
    while not watching.done():
        while len(asked) < (time.perf_counter() - started) * capacity * OVERLOAD:
            asked.append(asyncio.create_task(client.ask("/rank", body)))
        await asyncio.sleep(0.002)
    statuses = Counter(await asyncio.gather(*asked))
    print(f"Capacity {capacity:.0f} searches a second. At {OVERLOAD} times that for {seconds} s: {dict(statuses)}")
    print(f"/health: median {statistics.median(waits):.0f} ms, slowest of {len(waits)} {max(waits):.0f} ms")
    print(
        f"Memory: {sizes[0]:.0f} MB at the start, {sizes[len(sizes) // 4]:.0f} a quarter in, {sizes[-1]:.0f} at the end"
    )

    _, stalled = await asyncio.open_connection("127.0.0.1", port)
    stalled.write(b"POST /rank HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{")
    await client.ask("/health")
    started = time.perf_counter()
    server.terminate()
    await asyncio.to_thread(server.wait)
    print(f"Stopped {time.perf_counter() - started:.1f} s after SIGTERM")


@click.command(help=__doc__)
@click.argument("dataset")
@click.option("--query", default="transit visa for London")
@click.option("--seconds", default=20)
def main(dataset, query, seconds):
    command = [sys.executable, "-m", "ltr_assets", "serve", dataset, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            uvloop.run(measure(server, int(server.stdout.readline().rpartition(":")[2]), query, seconds))
        finally:
            server.kill()


if __name__ == "__main__":
    main()
