"""Tests that say "no errors" or "no requests" mean something only if the page records them."""

import sys

from ltr_assets_tests.browser import answers, free_port, server


def test_the_page_records_errors_and_requests_and_the_server_stops(page, tmp_path):
    (tmp_path / "index.html").write_text('<script>console.error("logged"); throw new Error("thrown")</script>')
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    with server([sys.executable, "-m", "http.server", "--bind", "127.0.0.1", port], url, cwd=tmp_path):
        page.goto(url)
        page.wait_for_load_state("networkidle")
    assert url in page.requested
    assert "logged" in page.errors
    assert any("thrown" in error for error in page.errors)
    assert not answers(url)
