// The spectrogram and the vowel chart. Users' text only ever enters the page as text nodes.

function shape(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

// A straight line from one range to another; `.invert` goes back.
function scale([from, to], [start, end]) {
  const forward = (value) => start + ((value - from) / (to - from)) * (end - start);
  forward.invert = (position) => from + ((position - start) / (end - start)) * (to - from);
  return forward;
}

// Round values within a range, at most `most` of them.
function ticks([low, high], most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => (high - low) / size <= most);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

const PLOT = { left: 62, right: 750, top: 8, bottom: 442 };

// Where a token's places and frequencies lie on its spectrogram.
function spectrogramScales(token, top) {
  const x = scale(token.seen, [PLOT.left, PLOT.right]);
  const [start, end] = token.span;
  return { x, y: scale([0, top], [PLOT.bottom, PLOT.top]), xs: token.shares.map((share) => x(start + share * (end - start))) };
}

function spectrogramFrame(token, top, { x, y }) {
  const height = PLOT.bottom - PLOT.top;
  const [start, end] = token.span.map((time) => Math.min(Math.max(x(time), PLOT.left), PLOT.right));
  const offset = token.start - token.span[0];
  return [
    shape("image", {
      href: `data:image/png;base64,${token.picture}`, preserveAspectRatio: "none",
      x: PLOT.left, y: PLOT.top, width: PLOT.right - PLOT.left, height,
    }),
    shape("rect", { class: "outside", x: PLOT.left, y: PLOT.top, width: start - PLOT.left, height }),
    shape("rect", { class: "outside", x: end, y: PLOT.top, width: PLOT.right - end, height }),
    ...[start, end].map((at) => shape("line", { class: "edge", x1: at, x2: at, y1: PLOT.top, y2: PLOT.bottom })),
    ...ticks([0, top], 12).map((hertz) =>
      shape("text", { x: PLOT.left - 6, y: y(hertz) + 4, "text-anchor": "end" }, hertz === top ? `${hertz} Hz` : hertz)),
    ...ticks(token.seen.map((time) => time + offset), 8).map((time) =>
      shape("text", { x: x(time - offset), y: PLOT.bottom + 18, "text-anchor": "middle" }, `${time.toFixed(2)} s`)),
  ];
}

// `values` are [place][formant] in hertz, with the reviewer's changes; `token.values` are the table's.
function drawSpectrogram(svg, token, values, { places, top }) {
  const scales = spectrogramScales(token, top);
  const { xs, y } = scales;
  const hasPoints = places.some((place) => !place.in_track);
  const layers = [0, 1, 2].map((formant) => {
    const marks = [];
    const track = [];
    places.forEach((place, at) => {
      const [value, original] = [values[at][formant], token.values[at][formant]];
      const radius = place.in_track ? 3.5 : 6;
      if (!place.in_track || (!hasPoints && at % 4 === 1)) {
        token.readings.forEach((reading, number) => {
          const hertz = reading[at][formant];
          if (hertz !== null && !(Math.abs(hertz / value - 1) < 0.04)) {
            marks.push(shape("text", { class: "reading", x: xs[at] + 9 + 11 * number, y: y(hertz) + 5 }, number + 1));
          }
        });
      }
      if (original !== null && original !== value) {
        marks.push(shape("circle", { class: "replaced", cx: xs[at], cy: y(original), r: radius }));
      }
      if (value === null) return;
      if (place.in_track) track.push([xs[at], y(value)]);
      const title = shape("title", {}, `${place.titles[formant]}: ${Math.round(value)} Hz`);
      marks.push(shape("circle", { class: "value", cx: xs[at], cy: y(value), r: radius }, title));
    });
    return shape("g", { class: `f${formant + 1}` }, shape("polyline", { class: "track", points: track.join(" ") }), ...marks);
  });
  svg.replaceChildren(...spectrogramFrame(token, top, scales), ...layers);
}

// `rings` are the speaker's tokens under review: {label, f1, f2, state, current, open}.
function drawChart(svg, { middles, others }, rings, label) {
  const points = [...middles, ...others, ...rings.map((ring) => [ring.label, ring.f1, ring.f2])];
  if (!points.length) return svg.replaceChildren();
  const range = (axis, margin) => {
    const values = points.map((point) => point[axis]);
    return [Math.min(...values) - margin, Math.max(...values) + margin];
  };
  const [f1, f2] = [range(1, 40), range(2, 100)];
  const [left, right, top, bottom] = [18, 372, 40, 394];
  const x = scale(f2, [right, left]);
  const y = scale(f1, [top, bottom]);
  const ringOf = ({ label: own, f1, f2, state, current, open }) => {
    const classes = ["ring", state, own === label && "same", current && "current"].filter(Boolean).join(" ");
    const attributes = { class: classes, cx: x(f2), cy: y(f1), r: current ? 7 : 5 };
    const ring = shape("circle", attributes, shape("title", {}, own));
    ring.addEventListener("click", open);
    return ring;
  };
  svg.replaceChildren(
    shape("text", { x: (left + right) / 2, y: 14, "text-anchor": "middle" }, "F2 (Hz)"),
    shape("text", { x: right, y: 14 }, "F1 (Hz)"),
    ...ticks(f2, 6).flatMap((hertz) => [
      shape("line", { class: "grid", x1: x(hertz), x2: x(hertz), y1: top, y2: bottom }),
      shape("text", { x: x(hertz), y: top - 6, "text-anchor": "middle" }, hertz),
    ]),
    ...ticks(f1, 8).flatMap((hertz) => [
      shape("line", { class: "grid", x1: left, x2: right, y1: y(hertz), y2: y(hertz) }),
      shape("text", { x: right + 6, y: y(hertz) + 4 }, hertz),
    ]),
    ...[false, true].flatMap((same) =>
      others.filter(([own]) => (own === label) === same).map(([, f1, f2]) =>
        shape("circle", { class: same ? "other same" : "other", cx: x(f2), cy: y(f1), r: same ? 3 : 2 }))),
    ...middles.map(([own, f1, f2]) => shape("text", { class: "middle", x: x(f2), y: y(f1) + 5, "text-anchor": "middle" }, own)),
    ...rings.toSorted((a, b) => a.current - b.current).map(ringOf),
  );
}
