// The page itself: what is shown of the current token, and what the keys and buttons do.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { tokens, places } = data;
const decisions = new Decisions(data.key, (text) => (byId("warning").textContent = text));
const MARKS = { open: "", accepted: "✓", corrected: "✎", rejected: "✗" };

let current = Math.max(0, tokens.findIndex((token) => !decisions.of(token)));
let target = null; // the formant that a click sets, from 0; null is the nearest

function element(name, className, ...children) {
  const node = Object.assign(document.createElement(name), { className });
  node.append(...children);
  return node;
}

function stateOf(token) {
  const decision = decisions.of(token);
  if (!decision) return "open";
  return decision.verdict === "accepted" && Object.keys(decision.values).length ? "corrected" : decision.verdict;
}

// [place][formant] in hertz: the table's values, with the reviewer's in their place.
function valuesOf(token) {
  const changed = decisions.of(token)?.values ?? {};
  return places.map((place, at) => place.titles.map((title, formant) => changed[title] ?? token.values[at][formant]));
}

// Showing

const items = tokens.map((token, index) => {
  const texts = ["", token.label, token.word || `${token.start.toFixed(2)} s`, token.speaker || token.file];
  const item = element("li", "", ...texts.map((text) => element("bdi", "", text)));
  item.title = texts.join(" ").trim();
  item.addEventListener("click", () => go(index));
  return item;
});
byId("list").append(...items);

function showList() {
  const states = tokens.map(stateOf);
  items.forEach((item, index) => {
    item.className = states[index];
    item.firstChild.textContent = MARKS[states[index]];
    item.setAttribute("aria-current", index === current);
  });
  items[current].scrollIntoView({ block: "nearest" });
  const counts = ["accepted", "corrected", "rejected", "open"].map(
    (name) => `${states.filter((state) => state === name).length} ${name}`);
  byId("progress").textContent = `Token ${current + 1} of ${tokens.length} · ${counts.join(", ")}`;
}

function showHeading(token) {
  const state = stateOf(token);
  byId("label").textContent = token.label || "vowel";
  byId("word").textContent = token.word && `in “${token.word}”`;
  Object.assign(byId("verdict"), { className: state, textContent: state === "open" ? "" : state });
  const facts = [token.file, `${Math.round(1000 * (token.end - token.start))} ms`];
  if (token.confidence != null) facts.push(`confidence ${token.confidence.toFixed(2)}`);
  if (token.outlier != null) facts.push(`outlier score ${token.outlier.toFixed(1)}`);
  if (token.status && token.status !== "ok") facts.push(token.status);
  byId("details").replaceChildren(...facts.flatMap((fact) => [" · ", element("bdi", "", fact)]).slice(1));
  byId("speaker").textContent = token.speaker || "All tokens with no speaker";
}

function showValues(token, values) {
  const rows = [element("tr", "", ...["", "F1", "F2", "F3"].map((name, n) => element("th", `f${n}`, name)))];
  places.forEach((place, at) => {
    if (place.in_track && at !== data.middle) return;
    const cells = values[at].map((value, formant) =>
      element("td", value === token.values[at][formant] ? "" : "corrected", value === null ? "–" : Math.round(value)));
    rows.push(element("tr", "", element("th", "", `${Math.round(100 * token.shares[at])}%`), ...cells));
  });
  byId("values").replaceChildren(...rows);
}

function showChoices(token) {
  const buttons = token.readings.map((reading, index) => {
    const hertz = reading[data.middle].map((value) => value ?? "–").join(" · ");
    const button = element("button", "", element("kbd", "", index + 1), ` ${hertz}`);
    button.addEventListener("click", () => takeReading(index));
    return button;
  });
  byId("readings").replaceChildren(element("span", "", buttons.length ? "Other readings" : "No other reading"), ...buttons);
  for (const button of byId("targets").querySelectorAll("button")) {
    button.setAttribute("aria-pressed", button.dataset.formant === String(target ?? ""));
  }
}

function showChart(token) {
  const rings = tokens.flatMap((other, index) => {
    const [f1, f2] = other.speaker === token.speaker ? valuesOf(other)[data.middle] : [];
    if (!f1 || !f2) return [];
    return [{ label: other.label, f1, f2, state: stateOf(other), current: index === current, open: () => go(index) }];
  });
  const chart = data.charts.find(({ speaker }) => speaker === token.speaker) ?? { middles: [], others: [] };
  drawChart(byId("chart"), chart, rings, token.label);
}

function show() {
  const token = tokens[current];
  const values = valuesOf(token);
  showList();
  showHeading(token);
  showValues(token, values);
  showChoices(token);
  showChart(token);
  drawSpectrogram(byId("spectrogram"), token, values, data);
}

// Acting

function go(index) {
  current = Math.min(Math.max(index, 0), tokens.length - 1);
  show();
}

function judge(verdict) {
  const token = tokens[current];
  decisions.decide(token, { verdict, values: decisions.of(token)?.values ?? {} });
  go(current + 1);
}

function correct(values) {
  decisions.decide(tokens[current], { verdict: "accepted", values });
  show();
}

function takeReading(index) {
  const reading = tokens[current].readings[index];
  if (!reading) return;
  const cells = places.flatMap((place, at) => place.titles.map((title, formant) => [title, reading[at][formant]]));
  correct(Object.fromEntries(cells.filter(([, hertz]) => hertz !== null)));
}

// Sets the chosen formant, or else a missing or the nearest one, at the nearest place.
function setValue(event) {
  const token = tokens[current];
  const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(byId("spectrogram").getScreenCTM().inverse());
  const { xs, y } = spectrogramScales(token, data.top);
  const hertz = Math.round(y.invert(point.y));
  if (point.x < PLOT.left || point.x > PLOT.right || hertz < 50 || hertz > data.top) return;
  const nearest = (distances) => distances.indexOf(Math.min(...distances));
  const at = nearest(xs.map((x) => Math.abs(x - point.x)));
  const usual = [500, 1500, 2500]; // where a missing value is taken to lie
  const formant = target ?? nearest(valuesOf(token)[at].map((value, n) =>
    places[at].titles[n] ? Math.abs((value ?? usual[n]) - hertz) : Infinity));
  // A point and a slice of the track may lie at one time, and a click cannot tell them apart.
  const titles = places.filter((_, other) => xs[other] === xs[at]).map((place) => place.titles[formant]);
  const cells = titles.filter(Boolean).map((title) => [title, hertz]);
  if (cells.length) correct({ ...decisions.of(token)?.values, ...Object.fromEntries(cells) });
}

function restore() {
  if (decisions.of(tokens[current])) decisions.decide(tokens[current], null);
  show();
}

function undo() {
  const index = decisions.undo(tokens);
  if (index >= 0) go(index);
}

function aim(formant) {
  target = formant;
  show();
}

// The sound is a 16-bit mono WAV file with a plain header, so a part of it needs only two sizes changed.
function play(vowelOnly) {
  const token = tokens[current];
  const file = Uint8Array.from(atob(token.sound), (character) => character.charCodeAt(0));
  const header = new DataView(file.buffer, 0, 44);
  let samples = file.subarray(44);
  if (vowelOnly) {
    const rate = header.getUint32(24, true);
    samples = samples.subarray(...token.span.map((time) => 2 * Math.max(0, Math.round(time * rate))));
    header.setUint32(4, samples.length + 36, true);
    header.setUint32(40, samples.length, true);
  }
  const audio = byId("audio");
  URL.revokeObjectURL(audio.src);
  audio.src = URL.createObjectURL(new Blob([header, samples], { type: "audio/wav" }));
  audio.play().catch(() => {}); // it fails when the next sound interrupts it
}

function save() {
  const file = new Blob([decisions.csv(data.earlier)], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "corrections.csv" }).click();
}

const BUTTONS = {
  play: () => play(false),
  "play-vowel": () => play(true),
  accept: () => judge("accepted"),
  reject: () => judge("rejected"),
  restore,
  undo,
  save,
};
const KEYS = {
  " ": BUTTONS.play,
  v: BUTTONS["play-vowel"],
  a: BUTTONS.accept,
  r: BUTTONS.reject,
  0: restore,
  1: () => takeReading(0),
  2: () => takeReading(1),
  3: () => takeReading(2),
  f: () => aim(target === 2 ? null : (target ?? -1) + 1),
  u: undo,
  s: save,
  arrowleft: () => go(current - 1),
  arrowup: () => go(current - 1),
  arrowright: () => go(current + 1),
  arrowdown: () => go(current + 1),
};
const CONTROL_KEYS = { z: undo, s: save };

for (const [id, action] of Object.entries(BUTTONS)) byId(id).addEventListener("click", action);
for (const button of byId("targets").querySelectorAll("button")) {
  button.addEventListener("click", () => aim(button.dataset.formant ? Number(button.dataset.formant) : null));
}
byId("spectrogram").addEventListener("click", setValue);
// A button that kept the focus after a click would be pressed again by the space bar.
addEventListener("click", () => document.activeElement.blur());
addEventListener("keydown", (event) => {
  const action = (event.ctrlKey || event.metaKey ? CONTROL_KEYS : KEYS)[event.key.toLowerCase()];
  if (!action || event.altKey || (event.key === " " && event.target.matches("button"))) return;
  event.preventDefault();
  // A key that is held down must not judge tokens that nobody has seen.
  if (!event.repeat || event.key.startsWith("Arrow")) action();
});
addEventListener("storage", () => {
  decisions.load();
  show();
});
addEventListener("beforeunload", (event) => {
  if (!decisions.stored && decisions.steps.length) event.preventDefault();
});
show();
