import { byId } from "./dom.js";
import { addCandidate, fillGrid, gridCandidates } from "./grid.js";
import { resultItem } from "./results.js";

const HINTS = {
  meaning: "No word of the query occurs in these documents. They are the nearest in meaning.",
  nothing: "Nothing matched this query. The rankers still return the nearest documents, but those may be arbitrary.",
};
let latest = 0;

function say(text, className = "") {
  byId("status").className = className;
  byId("status").textContent = text;
}

// Resolves to the server's answer, or throws an error whose message is a sentence for the reader.
async function ask(path, body) {
  const token = byId("token").value.trim();
  const wrongToken = new Error("That is not this server's token. Check it, and enter it again.");
  if (/[^!-~]/.test(token)) throw wrongToken;
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) }).catch(() => {
    throw new Error("The server does not answer. Check that ltr serve is still running.");
  });
  if (response.status === 401) {
    byId("sign-in").hidden = false;
    byId("token").select();
    throw token ? wrongToken : new Error("This server needs a token. Enter the value of its LTR_SERVE_TOKEN.");
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw new Error(answer?.detail ?? `The server answered with status ${response.status}. Try again.`);
}

// Only the latest request may change the page, however the answers overtake each other.
async function whileWaiting(message, request, show) {
  const asked = ++latest;
  say(message, "busy");
  byId("results").ariaBusy = "true";
  byId("anyway").hidden = true;
  const outcome = await request().catch((error) => error);
  if (asked !== latest) return;
  byId("results").ariaBusy = "false";
  byId("results").hidden = true;
  if (outcome instanceof Error) say(outcome.message, "down");
  else show(outcome);
}

function showAbout(about) {
  const parts = [about.dataset, about.version && `version ${about.version}`, `bundle ${about.model_version}`];
  byId("version").textContent = parts.filter(Boolean).join(" · ");
  const caveats = [about.unlearned, about.synthetic && "This model was trained on generated data."].filter(Boolean);
  byId("caveat").textContent = caveats.join(" ");
  byId("caveat").hidden = !caveats.length;
}

function showForm(model) {
  const isTable = model.kind === "table";
  showAbout(model);
  if (isTable) fillGrid(model.example.candidates);
  byId("rows").hidden = byId("add").hidden = !isTable;
  byId("query").hidden = !model.example.query;
  byId("sign-in").hidden = true;
  byId("search").hidden = false;
  if (model.example.vector) {
    byId("further").open = true;
    byId("more").value = JSON.stringify({ vector: model.example.vector });
  }
  say(model.example.vector ? "This model was trained on your own vectors. Replace the vector above with the query's." : "");
  byId("query").focus();
}

function showResults(answer, offset) {
  showAbout(answer);
  for (const [side, other] of [["baseline", "model"], ["model", "baseline"]]) {
    byId(side).replaceChildren(...answer[side].map((result, place) => resultItem(result, offset + place + 1, other)));
    byId(side).style.counterReset = `rank ${offset}`;
  }
  byId("formula").textContent = answer.baseline_formula;
  if (!answer.model.length) return say("Nothing matched this search.");
  byId("results").hidden = answer.match === "nothing";
  byId("anyway").hidden = answer.match !== "nothing";
  say(HINTS[answer.match] ?? "Open a result to see its reasons.");
}

function furtherFields() {
  try {
    const fields = JSON.parse(byId("more").value.trim() || "{}");
    if (fields.constructor === Object) return fields;
  } catch {
    // Said below in words: the parser's own message helps nobody.
  }
  throw new Error('The further fields must be one JSON object, such as {"candidates": ["12", "15"]}. Check its quotes and commas.');
}

async function compare() {
  const rows = byId("rows").hidden ? {} : { candidates: gridCandidates() };
  const request = { query: byId("query").value, ...rows, ...furtherFields() };
  return [await ask("compare", request), request.offset ?? 0];
}

function onSubmit(form, act) {
  byId(form).addEventListener("submit", (event) => {
    event.preventDefault();
    act();
  });
}

const loadModel = () => whileWaiting("Loading…", () => ask("model"), showForm);
onSubmit("sign-in", loadModel);
onSubmit("search", () => whileWaiting("Searching…", compare, (outcome) => showResults(...outcome)));
byId("add").addEventListener("click", addCandidate);
byId("anyway").addEventListener("click", () => {
  byId("results").hidden = false;
  byId("anyway").hidden = true;
});
loadModel();
