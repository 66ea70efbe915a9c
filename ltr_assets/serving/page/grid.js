// The candidates of a feature-table model: one row for each feature, and one column for each candidate.
import { byId, element } from "./dom.js";

const rows = () => [...byId("grid").rows];
const inputs = (row) => [...row.querySelectorAll("input")];

function addCell(row, value) {
  const input = element("input", "");
  input.value = value;
  input.ariaLabel = `${row.cells[0].textContent} of candidate ${row.cells.length}`;
  row.append(element("td", "", input));
}

export function fillGrid(candidates) {
  const names = ["doc_id", ...Object.keys(candidates[0]).filter((name) => name !== "doc_id")];
  byId("grid").replaceChildren(...names.map((name) => element("tr", "", element("th", "", name))));
  rows().forEach((row, place) => candidates.forEach((candidate) => addCell(row, candidate[names[place]])));
}

export function addCandidate() {
  const [ids, ...features] = rows();
  addCell(ids, `candidate ${ids.cells.length}`);
  for (const row of features) addCell(row, inputs(row).at(-1).value);
}

export function gridCandidates() {
  const cells = rows().map((row) => [row.cells[0].textContent, inputs(row)]);
  return cells[0][1].map((_, place) => Object.fromEntries(cells.map(([name, row]) => [name, row[place].value.trim() || null])));
}
