// Draw music on canvases: the roll's window, its keyboard, and a take's thumbnail.

import { clamp, surface } from "./dom.js";
import { QUARTER, rank } from "./music.js";
import { MOODS } from "./words.js";

const BLACK_KEYS = [1, 3, 6, 8, 10];
const LINE = 20;
const FEWEST_ROWS = 32;
/** How far a chord's name may be squeezed. */
const NARROWEST = 0.75;
const FONT = '11px "Plex", system-ui, sans-serif';
const NAMES = ["ink", "faint", "line", "roll", "stripe", "panel", "kept", "theme", "accent"];

let cached = null;

/** The style sheet's colours, as the present scheme resolves them. */
function palette() {
  if (!cached) {
    const probe = document.body.appendChild(document.createElement("i"));
    const resolved = (name) => {
      probe.style.color = `var(--${name})`;
      return [name, getComputedStyle(probe).color];
    };
    cached = Object.fromEntries([...NAMES, ...Object.keys(MOODS)].map(resolved));
    probe.remove();
  }
  return cached;
}

export function forgetColours() {
  cached = null;
}

/** Along an emotion path, each stretch has its mood's colour. */
function hueAt({ sections, barlines }, tick, hue) {
  const name = sections[rank(sections, tick, ([bar]) => barlines[bar]) - 1]?.[1];
  return Object.hasOwn(MOODS, name) ? name : hue;
}

function pitchRange(music, fewest) {
  const shown = [music, music.behind].filter(Boolean);
  const low = Math.min(...shown.map((each) => each.low), music.whole ? 127 : 36);
  const high = Math.max(...shown.map((each) => each.high), music.whole ? 0 : 84);
  const spare = Math.ceil(Math.max(fewest - (high - low), 4) / 2);
  return [low - spare, high + spare];
}

/** Where everything lies, from the top: sections, bar numbers, chords, notes, velocities, pedal. */
export function layOut(music, height) {
  const [low, high] = pitchRange(music, FEWEST_ROWS);
  const ruler = music.sections.length ? LINE : 0;
  const top = ruler + 2 * LINE;
  const bottom = height - clamp(height / 8, 24, 48);
  const row = (bottom - top) / (high - low + 1);
  return { low, high, ruler, top, bottom, height, row, y: (pitch) => top + (high - pitch) * row };
}

/** `scale` is pixels a tick, and `left` the pixels scrolled. */
export function paintRoll(canvas, scene) {
  const { music, width, frame, scale, left } = scene;
  const pen = surface(canvas, width, frame.height);
  const view = {
    ...scene,
    pen,
    colours: palette(),
    x: (tick) => tick * scale - left,
    start: left / scale,
    stop: (left + width) / scale,
  };
  Object.assign(pen, { font: FONT, textBaseline: "middle" });
  for (const part of [paper, bars, sections, chords, range, notes, pedals]) {
    part(view);
    pen.globalAlpha = 1;
  }
  if (!music.whole) {
    Object.assign(pen, { fillStyle: view.colours.panel, globalAlpha: 0.6 });
    pen.fillRect(view.x(music.ready), frame.top, width + left, frame.height);
    pen.globalAlpha = 1;
  }
}

function within(items, { start, stop }, tickOf = (item) => item) {
  const first = Math.max(rank(items, start, tickOf) - 1, 0);
  return items.slice(first, rank(items, stop, tickOf)).map((item, n) => [item, first + n]);
}

function paper({ pen, colours, frame, width }) {
  pen.fillStyle = colours.roll;
  pen.fillRect(0, frame.top, width, frame.bottom - frame.top);
  pen.fillStyle = colours.stripe;
  for (let pitch = frame.low; pitch <= frame.high; pitch++) {
    if (BLACK_KEYS.includes(pitch % 12)) pen.fillRect(0, frame.y(pitch), width, frame.row);
  }
  pen.fillStyle = colours.line;
  for (const y of [frame.top, frame.bottom]) pen.fillRect(0, Math.round(y), width, 1);
}

function bars(view) {
  const { pen, colours, frame, music, x, scale } = view;
  Object.assign(pen, { fillStyle: colours.line, globalAlpha: 0.4 });
  for (const [tick] of scale * QUARTER > 7 ? within(music.beats, view) : []) {
    pen.fillRect(Math.round(x(tick)), frame.top, 1, frame.bottom - frame.top);
  }
  pen.globalAlpha = 1;
  const barWidth = (scale * music.end) / (music.barlines.length - 1);
  const every = 2 ** Math.max(Math.ceil(Math.log2(26 / barWidth)), 0);
  for (const [tick, index] of within(music.barlines, view)) {
    const bar = index - music.firstBar + 1;
    const named = bar > 0 && bar <= music.bars && (bar - 1) % every === 0;
    if (!named && barWidth < 8) continue;
    pen.fillStyle = colours.line;
    pen.fillRect(Math.round(x(tick)), named ? frame.ruler + 4 : frame.top, 1, frame.height);
    pen.fillStyle = colours.faint;
    if (named) pen.fillText(bar, x(tick) + 5, frame.ruler + 11);
  }
}

function sections({ pen, colours, music, x, hue }) {
  music.sections.forEach(([bar, name], index) => {
    const from = x(music.barlines[bar]);
    const to = x(music.barlines[music.sections[index + 1]?.[0]] ?? music.end);
    Object.assign(pen, {
      fillStyle: colours[hueAt(music, music.barlines[bar], hue)],
      globalAlpha: 0.22,
    });
    pen.fillRect(from, 2, to - from - 2, LINE - 2);
    pen.save();
    pen.beginPath();
    pen.rect(from, 0, to - from - 5, LINE);
    pen.clip();
    Object.assign(pen, { fillStyle: colours.ink, globalAlpha: 1 });
    pen.fillText(name, Math.max(from, 0) + 5, 11.5);
    pen.restore();
  });
}

/** A bare melody states no chords, so those that would suit it are faint and slanted. */
function chords(view) {
  const { pen, colours, frame, music, x } = view;
  pen.font = music.bare ? `italic ${FONT}` : `bold ${FONT}`;
  pen.fillStyle = music.bare ? colours.faint : colours.ink;
  for (const [[tick, full], index] of within(music.chords, view, ([onset]) => onset)) {
    const room = x(music.chords[index + 1]?.[0] ?? music.end) - x(tick) - 5;
    const fits = (text) => pen.measureText(text).width * NARROWEST <= room;
    const name = [full, full.split("/")[0]].find(fits);
    if (name) pen.fillText(name, x(tick) + 4, frame.top - 9, room);
  }
}

function range({ pen, colours, frame, music, x, range: chosen, hue }) {
  if (!chosen) return;
  const [from, to] = [x(music.barline(chosen[0])), x(music.barline(chosen[1] + 1))];
  Object.assign(pen, { fillStyle: colours[hue], globalAlpha: 0.13 });
  pen.fillRect(from, frame.ruler, to - from, frame.height);
  pen.globalAlpha = 1;
  pen.fillRect(from, frame.ruler, to - from, 3);
  for (const edge of [from, to - 1]) pen.fillRect(edge, frame.ruler, 1, frame.height);
}

/** The theme is in outline. What a take has kept of it is grey, and what is new is in colour. */
function notes({ pen, colours, frame, music, x, scale, start, stop, hue, hearingTheme }) {
  const thick = Math.max(frame.row - 1, 2.5);
  const outline = ([onset, length, pitch]) => {
    pen.beginPath();
    pen.roundRect(x(onset) + 0.5, frame.y(pitch), Math.max(length * scale - 1.5, 2), thick, 2);
  };
  Object.assign(pen, { strokeStyle: colours.theme, fillStyle: colours.theme });
  pen.globalAlpha = hearingTheme ? 1 : 0.6;
  const inView = music.between(start, stop);
  const place = ([onset, , pitch]) => 128 * onset + pitch;
  const struck = new Set(music.behind ? inView.map(place) : []);
  for (const note of music.behind?.between(start, stop) ?? []) {
    outline(note);
    if (hearingTheme) pen.fill();
    else if (!struck.has(place(note))) pen.stroke();
  }
  const lane = frame.height - frame.bottom - 9;
  for (const note of inView) {
    const [onset, , , velocity, kept] = note;
    pen.fillStyle = colours[kept ? "kept" : hueAt(music, onset, hue)];
    pen.globalAlpha = hearingTheme ? 0.2 : clamp(0.45 + velocity / 160, 0, 1);
    outline(note);
    pen.fill();
    pen.fillRect(x(onset) + 0.5, frame.height - 6, 1.5, (-lane * velocity) / 127);
  }
}

function pedals(view) {
  const { pen, colours, frame, music, x, scale } = view;
  Object.assign(pen, { fillStyle: colours.faint, globalAlpha: 0.5 });
  for (const [[down, up]] of within(music.pedals, view, ([tick]) => tick)) {
    pen.fillRect(x(down), frame.height - 4, (up - down) * scale, 2);
  }
}

export function paintKeyboard(canvas, frame, held, hue) {
  const [colours, width] = [palette(), canvas.clientWidth];
  const pen = surface(canvas, width, frame.height);
  Object.assign(pen, { font: FONT, textBaseline: "middle", textAlign: "right" });
  pen.fillStyle = colours.faint;
  pen.fillText("bar", width - 6, frame.ruler + 11);
  pen.fillText("chord", width - 6, frame.top - 9);
  pen.fillText("vel.", width - 6, (frame.bottom + frame.height) / 2);
  pen.save();
  pen.beginPath();
  pen.rect(0, frame.top, width, frame.bottom - frame.top);
  pen.clip();
  pen.font = FONT.replace("11px", "9px");
  const pitches = Array.from({ length: frame.high - frame.low + 3 }, (_, n) => frame.low - 1 + n);
  const isBlack = (pitch) => BLACK_KEYS.includes(pitch % 12);
  pen.fillStyle = "#a9a69f";
  pen.fillRect(0, frame.top, width, frame.height);
  for (const pitch of pitches.filter((each) => !isBlack(each))) {
    const [above, below] = [isBlack(pitch + 1), isBlack(pitch - 1)].map((b) => (b * frame.row) / 2);
    const [y, depth] = [frame.y(pitch) - above, frame.row + above + below];
    pen.fillStyle = held.has(pitch) ? colours[hue] : "#f7f5f0";
    pen.fillRect(0, y + 0.3, width - 1, depth - 0.6);
  }
  for (const pitch of pitches) {
    pen.fillStyle = held.has(pitch) && isBlack(pitch) ? colours[hue] : "#2a2833";
    if (isBlack(pitch)) pen.fillRect(0, frame.y(pitch), width * 0.52, frame.row);
    const middle = frame.y(pitch) + frame.row / 4;
    const fits = middle > frame.top + 4 && middle < frame.bottom - 4;
    if (pitch % 12 === 0 && fits) pen.fillText(`C${pitch / 12 - 1}`, width - 3, middle);
  }
  pen.restore();
}

/** `bars` are the first and last to show, if not all. */
export function paintThumbnail(canvas, music, hue, bars) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [pen, colours] = [surface(canvas, width, height), palette()];
  const [low, high] = pitchRange(music, 24);
  const [start, stop] = bars
    ? [music.barline(bars[0]), music.barline(bars[1] + 1)]
    : [0, music.end];
  const [scale, row] = [width / (stop - start), height / (high - low + 1)];
  for (const [onset, length, pitch, , kept] of music.between(start, stop)) {
    pen.fillStyle = colours[kept ? "kept" : hueAt(music, onset, hue)];
    pen.fillRect(
      (onset - start) * scale,
      (high - pitch) * row,
      Math.max(length * scale - 0.5, 1),
      1.5,
    );
  }
}
