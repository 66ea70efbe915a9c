// The table of queries, and links that work in MLflow's frame. Everything else on the page works without scripts.
const PAGE_SIZE = 12;
const SIDES = ["baseline", "model"];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function topTen(table, side, results) {
  const items = results.map(([place, grade], rank) => {
    const [id, title] = table.documents[place];
    const kind = grade === null ? "unjudged" : grade > 0 ? "relevant" : "";
    const badge = element("span", { className: `grade ${kind}` }, grade ?? "?");
    badge.style.setProperty("--worth", grade / (table.top_grade || 1));
    const name = element("bdi", { className: "title", title: id }, title);
    return element("li", {}, element("span", { className: "rank" }, rank + 1), badge, element("div", {}, name));
  });
  return element("div", {}, element("h4", {}, table.names[side]), element("ol", { className: "results" }, ...items));
}

function queryLine(table, { id, text, values, tops }) {
  const opener = element("button", { type: "button", ariaExpanded: "false" }, element("bdi", {}, text));
  const line = element("tr", {}, element("td", { title: id }, opener));
  for (const value of values) line.insertCell().textContent = value.toFixed(3).replace("-", "−");
  line.lastChild.className = values[2] > 0 ? "win" : values[2] < 0 ? "loss" : "tie";
  const lists = element("div", { className: "two" }, ...SIDES.map((side) => topTen(table, side, tops[side])));
  const opened = element("tr", { className: "opened" }, element("td", { colSpan: 4 }, lists));
  opener.addEventListener("click", () => {
    opened.isConnected ? opened.remove() : line.after(opened);
    opener.ariaExpanded = String(opened.isConnected);
  });
  return line;
}

function startFinder(finder, table) {
  const rows = table.rows.map(([id, text, baseline, model, tops]) => {
    return { id, text, tops, words: `${id} ${text}`.toLowerCase(), values: [baseline, model, model - baseline] };
  });
  const input = finder.querySelector("input");
  const buttons = [...finder.querySelectorAll("th button")];
  const [previous, next] = finder.querySelectorAll(".pager button");
  let column = 1;
  let direction = 1;
  let first = 0;

  const draw = (from) => {
    first = from;
    const words = input.value.toLowerCase().split(/\s+/);
    const found = rows.filter((row) => words.every((word) => row.words.includes(word)));
    found.sort((a, b) => direction * (a.values[column] - b.values[column]));
    const shown = found.slice(first, first + PAGE_SIZE);
    finder.querySelector("tbody").replaceChildren(...shown.map((row) => queryLine(table, row)));
    buttons.forEach((button, place) => {
      button.parentNode.ariaSort = place !== column ? null : direction > 0 ? "ascending" : "descending";
    });
    const range = `${first + 1} to ${first + shown.length} of ${found.length}.`;
    finder.querySelector("output").textContent = found.length ? range : "No query matches.";
    previous.disabled = first === 0;
    next.disabled = first + PAGE_SIZE >= found.length;
  };

  buttons.forEach((button, place) =>
    button.addEventListener("click", () => {
      direction = place === column ? -direction : 1;
      column = place;
      draw(0);
    }),
  );
  previous.addEventListener("click", () => draw(first - PAGE_SIZE));
  next.addEventListener("click", () => draw(first + PAGE_SIZE));
  input.addEventListener("input", () => draw(0));
  finder.hidden = false;
  draw(0);
}

// MLflow shows the page in a sandboxed frame, which lets scripts run but follows no link and saves no file.
function replaceLinks() {
  for (const link of document.querySelectorAll("a[href]")) {
    const address = link.getAttribute("href");
    if (address.startsWith("#")) {
      link.addEventListener("click", (event) => {
        event.preventDefault();
        document.getElementById(address.slice(1))?.scrollIntoView();
      });
    } else if (link.download) {
      const bytes = Uint8Array.from(atob(address.split(",")[1]), (character) => character.charCodeAt(0));
      const text = element("textarea", { readOnly: true, rows: 5, value: new TextDecoder().decode(bytes) });
      const hint = `Download ${link.download} from the list of artifacts beside this page, or copy it from here.`;
      link.replaceWith(element("label", { className: "copy" }, hint, text));
    } else {
      const text = element("input", { readOnly: true, value: address });
      link.replaceWith(element("label", { className: "copy" }, link.textContent, text));
    }
  }
  for (const field of document.querySelectorAll(".copy > *")) field.addEventListener("focus", () => field.select());
}

if (window.self !== window.top) replaceLinks();
const finder = document.getElementById("finder");
if (finder) unpacked(document.getElementById("listed").textContent).then((table) => startFinder(finder, table));
