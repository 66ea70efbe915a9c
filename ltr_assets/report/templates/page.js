// The searchable table of queries. Everything else on the page works without scripts.
const SHOWN = 12;
const finder = document.getElementById("finder");
if (finder) {
  const rows = JSON.parse(document.getElementById("listed").textContent).map(([id, text, baseline, model]) => ({
    id,
    text,
    words: `${id} ${text}`.toLowerCase(),
    values: [baseline, model, model - baseline],
  }));
  const input = finder.querySelector("input");
  const buttons = [...finder.querySelectorAll("th button")];
  let column = 1;
  let direction = 1;

  const draw = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    const found = rows.filter((row) => words.every((word) => row.words.includes(word)));
    found.sort((a, b) => direction * (a.values[column] - b.values[column]));
    const body = finder.querySelector("tbody");
    body.replaceChildren();
    for (const { id, text, values } of found.slice(0, SHOWN)) {
      const line = body.insertRow();
      Object.assign(line.insertCell(), { textContent: text, title: id });
      for (const value of values) line.insertCell().textContent = value.toFixed(3).replace("-", "−");
      line.lastChild.className = values[2] > 0 ? "win" : values[2] < 0 ? "loss" : "tie";
    }
    buttons.forEach((button, place) => {
      button.parentNode.ariaSort = place !== column ? null : direction > 0 ? "ascending" : "descending";
    });
    finder.querySelector("output").textContent = `${Math.min(SHOWN, found.length)} of ${found.length} shown.`;
  };

  buttons.forEach((button, place) =>
    button.addEventListener("click", () => {
      direction = place === column ? -direction : 1;
      column = place;
      draw();
    }),
  );
  input.addEventListener("input", draw);
  finder.hidden = false;
  draw();
}
