// Draw an emotion path: a row for each mood, and a column for each bar.

import { $, clamp, shape } from "./dom.js";
import { desk, set } from "./settings.js";
import { on } from "./state.js";
import { capital } from "./words.js";

const ROWS = ["tense", "happy", "calm", "sad"];
const [LEFT, TOP, WIDTH, ROW] = [42, 15, 240, 20];
const [USUAL_BARS, MOST_BARS] = [16, 512];
const chart = $("#path");
const settings = () => desk.settings.compose;
let [lastBar, firstStroke] = [null, true];

/** The style of each bar, as far as the path's text says. */
function perBar() {
  const legs = (settings().path ?? "").split(",").map((leg) => leg.split(":"));
  const named = legs.filter(([style]) => style.trim());
  const stated = named.reduce((sum, [, bars]) => sum + (Number(bars) || 0), 0);
  const open = named.filter(([, bars]) => !Number(bars)).length;
  const share = Math.floor((settings().bars - stated) / open) || 8;
  const styles = named.flatMap(([style, bars]) =>
    Array(clamp(Math.floor(Number(bars)) || share, 1, MOST_BARS)).fill(style.trim()),
  );
  return styles.slice(0, MOST_BARS);
}

function legsOf(styles) {
  const starts = styles.flatMap((style, bar) => (style === styles[bar - 1] ? [] : [bar]));
  return starts.map((start, n) => [styles[start], start, (starts[n + 1] ?? styles.length) - start]);
}

function setPath(styles) {
  const path = legsOf(styles).map(([style, , bars]) => `${style}:${bars}`);
  set({ path: path.join(","), form: undefined });
}

function barCount() {
  return clamp(Math.floor(settings().bars) || perBar().length || USUAL_BARS, 1, MOST_BARS);
}

function stretched(styles, bars) {
  return Array.from({ length: bars }, (_, bar) => styles[Math.floor((bar * styles.length) / bars)]);
}

function render() {
  const styles = perBar();
  const bars = styles.length || barCount();
  const column = WIDTH / bars;
  const every = 2 ** Math.max(Math.ceil(Math.log2(24 / column)), 0);
  const numbered = Array.from({ length: Math.ceil(bars / every) }, (_, n) => n * every);
  const box = (row, bar, length, kind) => {
    const place = { x: LEFT + bar * column, y: TOP + row * ROW + 1, width: length * column };
    return shape("rect", { ...place, height: ROW - 2, rx: 3, class: kind, "data-hue": ROWS[row] });
  };
  chart.setAttribute("viewBox", `0 0 ${LEFT + WIDTH} ${TOP + ROWS.length * ROW}`);
  chart.replaceChildren(
    ...ROWS.flatMap((mood, row) => [
      shape("text", { x: 0, y: TOP + row * ROW + 14 }, capital(mood)),
      box(row, 0, bars, "lane"),
    ]),
    ...numbered.flatMap((bar) => [
      shape("path", { d: `M${LEFT + bar * column} 2V${TOP + ROWS.length * ROW}` }),
      shape("text", { x: LEFT + bar * column + 3, y: 10 }, bar + 1),
    ]),
    ...legsOf(styles)
      .filter(([style]) => ROWS.includes(style))
      .map(([style, start, length]) => box(ROWS.indexOf(style), start, length, "leg")),
  );
  $("#clear-path").hidden = !styles.length;
}

/** The first stroke runs on to both ends, so that the path is whole from the start. */
function draw(event) {
  const point = new DOMPoint(event.clientX, event.clientY);
  const { x, y } = point.matrixTransform(chart.getScreenCTM().inverse());
  const [bars, drawn] = [barCount(), perBar()];
  const bar = clamp(Math.floor(((x - LEFT) / WIDTH) * bars), 0, bars - 1);
  const mood = ROWS[clamp(Math.floor((y - TOP) / ROW), 0, ROWS.length - 1)];
  const styles = stretched(drawn.length ? drawn : [mood], bars);
  const from = lastBar === null ? bar : lastBar + Math.sign(bar - lastBar);
  setPath(styles.fill(mood, Math.min(bar, from), firstStroke ? bars : Math.max(bar, from) + 1));
  lastBar = bar;
}

chart.onpointerdown = (event) => {
  chart.setPointerCapture(event.pointerId);
  [lastBar, firstStroke] = [null, !settings().path];
  draw(event);
};
chart.onpointermove = (event) => chart.hasPointerCapture(event.pointerId) && draw(event);
$("#clear-path").onclick = () => set({ path: undefined });
$("#details [name=bars]").addEventListener("change", () => {
  const drawn = perBar();
  if (drawn.length && drawn.length !== barCount()) setPath(stretched(drawn, barCount()));
});
on("desk", render);
on("setup", render);
