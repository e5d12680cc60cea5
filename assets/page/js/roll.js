// The roll: scrolling, zooming, a click to play from a place and a drag to choose bars.
// Only what is in view is drawn, and the playhead moves without redrawing it.

import { $, clamp } from "./dom.js";
import { QUARTER } from "./music.js";
import { layOut, paintKeyboard, paintRoll } from "./paint.js";
import { emit } from "./state.js";

/** Pixels a quarter note. A piece opens whole if that is legible, and otherwise with room. */
const [LEGIBLE, ROOMY, WIDEST] = [9, 16, 240];
const DRAG_PIXELS = 5;
const HANDS_OFF_MS = 2500;

const [roll, canvas, keyboard] = [$("#roll"), $("#notes"), $("#keyboard")];
let scene = { music: null };
let zoom = null;
let [touched, pending, heldKeys] = [-Infinity, false, null];
let drag = null;

const fit = () => (roll.clientWidth - 2) / scene.music.end;
const usual = () => (fit() < LEGIBLE / QUARTER ? ROOMY / QUARTER : 0);
const scale = () => clamp(zoom ?? usual(), fit(), Math.max(WIDEST / QUARTER, fit()));
const tickUnder = ({ clientX }) =>
  (clientX - roll.getBoundingClientRect().left + roll.scrollLeft) / scale();

/** Change any of `music`, `hue`, `range` and `hearingTheme`. */
export function show(changes) {
  if (changes.music && changes.music.end !== scene.music?.end && changes.afresh) zoom = null;
  scene = { ...scene, ...changes };
  measure();
}

function measure() {
  const { music } = scene;
  $("#screen").classList.toggle("blank", !music);
  if (!music || !roll.clientWidth) return;
  Object.assign(scene, { scale: scale(), width: roll.clientWidth });
  $("#length").style.width = `${Math.max(Math.floor(music.end * scene.scale), scene.width)}px`;
  scene.frame = layOut(music, roll.clientHeight);
  canvas.style.width = `${scene.width}px`;
  keyboard.style.height = `${scene.frame.height}px`;
  roll.ariaValueMax = music.bars;
  heldKeys = null;
  repaint();
  emit("roll");
}

function repaint() {
  if (pending) return;
  pending = true;
  requestAnimationFrame(() => {
    pending = false;
    const range = drag?.range ?? scene.range;
    if (scene.music && scene.frame) paintRoll(canvas, { ...scene, range, left: roll.scrollLeft });
  });
}

/** Move the playhead, light the keys under it, and turn the page if it has left the view. */
export function follow(tick, playing, { reveal = playing } = {}) {
  const { music, frame, hearingTheme, hue } = scene;
  if (!music || !frame) return;
  const x = Math.min(tick * scene.scale, music.end * scene.scale - 2);
  $("#playhead").style.transform = `translateX(${x}px)`;
  const outside = x < roll.scrollLeft || x > roll.scrollLeft + scene.width - 12;
  const free = !drag && (!playing || performance.now() - touched > HANDS_OFF_MS);
  if (reveal && outside && free) roll.scrollLeft = x - 40;

  const sounding = playing ? ((hearingTheme && music.behind) || music).between(tick, tick) : [];
  const pitches = sounding.map((note) => note[2]);
  if (String(pitches) !== heldKeys) paintKeyboard(keyboard, frame, new Set(pitches), hue);
  heldKeys = String(pitches);
}

export function scrollTo(tick) {
  roll.scrollLeft = tick * scene.scale - 40;
}

/** Zoom about a tick, which stays where it is. A factor of 0 fits the whole piece. */
export function zoomBy(factor, tick) {
  if (!scene.music) return;
  const x = clamp(tick * scale() - roll.scrollLeft, 0, roll.clientWidth);
  const anchor = (roll.scrollLeft + x) / scale();
  zoom = scale() * factor;
  measure();
  roll.scrollLeft = anchor * scale() - x;
}

function stretch(event) {
  const bars = [drag.tick, tickUnder(event)].map((tick) => Math.max(scene.music.barAt(tick), 1));
  drag.range = bars.sort((a, b) => a - b);
  const { left, right } = roll.getBoundingClientRect();
  roll.scrollLeft += (Math.max(event.clientX - right, 0) + Math.min(event.clientX - left, 0)) / 3;
  repaint();
}

$("#length").onpointerdown = (event) => {
  if (!scene.music || event.button) return;
  drag = { x: event.clientX, tick: tickUnder(event), range: null };
  event.currentTarget.setPointerCapture(event.pointerId);
};

$("#length").onpointermove = (event) => {
  if (drag && (drag.range || Math.abs(event.clientX - drag.x) > DRAG_PIXELS)) stretch(event);
};

$("#length").onpointerup = () => {
  if (drag?.range) emit("bars-chosen", drag.range);
  else if (drag)
    emit("place-chosen", scene.music.placeOf(clamp(drag.tick, 0, scene.music.end - 1)));
  drag = null;
};

$("#length").onpointercancel = () => {
  [drag, touched] = [null, performance.now()];
  repaint();
};

roll.addEventListener(
  "wheel",
  (event) => {
    touched = performance.now();
    if (event.ctrlKey || event.metaKey) zoomBy(Math.exp(-event.deltaY / 300), tickUnder(event));
    else if (roll.scrollWidth > roll.clientWidth) roll.scrollLeft += event.deltaY + event.deltaX;
    else return;
    event.preventDefault();
  },
  { passive: false },
);
roll.onpointerdown = ({ target }) => {
  if (target === roll) touched = performance.now(); // its scroll bar
};
roll.onscroll = repaint;
new ResizeObserver(() => requestAnimationFrame(measure)).observe(roll);
