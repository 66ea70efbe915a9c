"use strict";

const byId = (id) => document.getElementById(id);
let latest = 0;

// Children that are strings become text nodes, so nothing from a document is read as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const signed = (number) => (number < 0 ? "−" : "+") + Math.abs(number).toFixed(3);
const tone = (number) => (number > 0 ? "up" : number < 0 ? "down" : "");

function reasonRow(reason, largest) {
  const bar = element("span", `bar ${tone(reason.contribution)}`);
  bar.style.width = `${(100 * Math.abs(reason.contribution)) / (largest || 1)}%`;
  const value = reason.value === null ? "missing" : String(Number(reason.value.toPrecision(4)));
  const cells = [reason.feature, value, signed(reason.contribution), bar];
  return element("tr", "", ...cells.map((cell) => element("td", "", cell)));
}

function resultItem(result, rank, other) {
  const largest = Math.abs(result.reasons[0]?.contribution);
  const elsewhere = result.other_rank ? `#${result.other_rank} in the ${other}` : `not found by the ${other}`;
  const moved = other === "baseline" ? tone((result.other_rank ?? Infinity) - rank) : "";
  const chief = result.reasons.slice(0, 2).map((reason) => `${reason.feature}\u00a0${signed(reason.contribution)}`);
  const heads = ["Feature", "Value", "Part of score", ""].map((name) => element("th", "", name));
  const summary = element(
    "summary", "",
    element("span", "title", result.title || result.doc_id),
    element("span", "score", result.score.toFixed(3)),
    element("small", "", `id ${result.doc_id} · `, element("span", moved, elsewhere), ` · ${chief.join(", ")}`),
  );
  const rows = result.reasons.map((reason) => reasonRow(reason, largest));
  return element("li", "", element("details", "", summary, element("table", "", element("tr", "", ...heads), ...rows)));
}

function show(answer) {
  for (const [side, other] of [["baseline", "model"], ["model", "baseline"]]) {
    byId(side).replaceChildren(...answer[side].map((result, place) => resultItem(result, place + 1, other)));
  }
  byId("formula").textContent = answer.baseline_formula;
  byId("version").textContent = `${answer.dataset}, ${answer.model_version}`;
  const hint = answer.model.length ? "Open a result to see its reasons." : "Nothing was found.";
  return answer.synthetic ? `${hint} This model was trained on generated data.` : hint;
}

async function compare() {
  const headers = { "Content-Type": "application/json" };
  if (byId("token").value) headers.Authorization = `Bearer ${byId("token").value}`;
  const body = JSON.stringify({ ...JSON.parse(byId("more").value.trim() || "{}"), query: byId("query").value });
  const response = await fetch("compare", { method: "POST", headers, body });
  if (response.status === 401) {
    byId("token-field").hidden = false;
    throw new Error("Enter this server's token.");
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

byId("search").addEventListener("submit", async (event) => {
  event.preventDefault();
  const asked = ++latest;
  const outcome = await compare().catch((error) => error);
  if (asked !== latest) return;
  const failed = outcome instanceof Error;
  byId("results").hidden = failed;
  byId("status").className = failed ? "down" : "";
  byId("status").textContent = failed ? outcome.message : show(outcome);
});
