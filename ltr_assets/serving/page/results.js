// One ranker's list of results, each of which opens to show its reasons.
import { element } from "./dom.js";

const VISIBLE = 0.0005;
const plain = (number) => number.toFixed(3).replace("-", "−");
const signed = (number) => (number < 0 ? "−" : "+") + Math.abs(number).toFixed(3);
const tone = (number) => (number > 0 ? "up" : number < 0 ? "down" : "");
const value = (number) => (number === null ? "missing" : String(Number(number.toPrecision(4))));
const sum = (reasons) => reasons.reduce((total, reason) => total + reason.contribution, 0);

function row(className, label, number, bar = "") {
  return element("tr", className, element("td", "", label), element("td", "number", number), element("td", "", bar));
}

function signalRow(reason, largest) {
  const bar = element("span", `bar ${tone(reason.contribution)}`);
  bar.style.width = `${(100 * Math.abs(reason.contribution)) / largest}%`;
  const [first, ...others] = reason.features;
  const label = element("span", "", reason.signal);
  label.title = reason.features.map((one) => `${one.feature} = ${value(one.value)}: ${signed(one.contribution)}`).join("\n");
  if (!others.length) label.append(element("small", "", ` = ${value(first.value)}`));
  return row("signal", label, signed(reason.contribution), bar);
}

function reasonsTable(result, signals) {
  const slight = result.reasons.filter((reason) => reason.features.length && !signals.includes(reason));
  const start = result.reasons.filter((reason) => !reason.features.length);
  return element(
    "table", "",
    ...signals.map((reason) => signalRow(reason, Math.abs(signals[0].contribution))),
    ...(Math.abs(sum(slight)) >= VISIBLE ? [row("", "All other signals", signed(sum(slight)))] : []),
    ...start.map((reason) => row("", reason.signal, signed(reason.contribution))),
    row("total", "Score", plain(result.score)),
  );
}

export function resultItem(result, rank, other) {
  const signals = result.reasons.filter((reason) => reason.features.length && Math.abs(reason.contribution) >= VISIBLE);
  const elsewhere = result.other_rank ? `#${result.other_rank} in the ${other}` : `not found by the ${other}`;
  const moved = other === "baseline" ? tone((result.other_rank ?? Infinity) - rank) : "";
  const place = result.unknown ? element("span", "down", "not in the catalogue") : element("span", moved, elsewhere);
  const chief = signals.slice(0, 2).map((reason) => `${reason.signal}\u00a0${signed(reason.contribution)}`);
  const summary = element(
    "summary", "",
    element("span", "title", result.title || result.doc_id),
    element("span", "score number", plain(result.score)),
    element("small", "", `id ${result.doc_id} · `, place),
    element("small", "", chief.join(" · ")),
  );
  return element("li", "", element("details", "", summary, reasonsTable(result, signals)));
}
