// What the desk is set to. Each command has settings of its own, named as the server names them.

import { memory } from "./server.js";
import { emit, state } from "./state.js";

const DEFAULTS = {
  compose: { style: "sad" },
  vary: {},
  suite: { variations: ["ornamented", "triplets", "minor", "running", "free"] },
  layers: { styles: ["calm", "happy", "tense", "sad"], ending: "loop" },
  continue: {},
  redo: {},
};

const stored = memory.get("desk");
export const desk = {
  command: "compose",
  theme: null,
  settings: structuredClone(DEFAULTS),
  ...stored,
};

export const settings = () => desk.settings[desk.command];
export const themeCard = () => state.cards.get(desk.theme);

export function save() {
  memory.set("desk", desk);
}

function changed() {
  save();
  emit("desk");
}

/** A value of undefined unsets. */
export function set(values) {
  Object.assign(settings(), values);
  changed();
}

export function setCommand(command) {
  desk.command = command;
  changed();
}

/** Bars and tracks belong to one theme, so they go with it. */
export function setTheme(card, { bars, command } = {}) {
  if (card?.id !== desk.theme) {
    for (const name of ["vary", "suite", "layers", "redo"]) {
      Object.assign(desk.settings[name], { bars: undefined, melody: undefined });
    }
  }
  desk.theme = card?.id ?? null;
  desk.themeFromHistory = Boolean(card?.removed);
  const next = desk.command === "compose" ? "vary" : desk.command;
  desk.command = card ? (command ?? next) : "compose";
  if (bars) setBars(bars);
  changed();
}

export function setBars(range) {
  for (const name of ["vary", "suite", "layers", "redo"]) {
    desk.settings[name].bars = range?.join("-");
  }
  changed();
}

export function restore({ command, ...options }, theme) {
  setTheme(command === "compose" ? null : theme, { command });
  desk.settings[desk.command] = options;
  changed();
}

/** A style that is gone has no control left by which it could be unset. */
export function withoutStyle(name) {
  const others = (names) => names.filter((other) => other !== name);
  for (const [command, values] of Object.entries(desk.settings)) {
    if (values.style === name) values.style = DEFAULTS[command].style;
    values.styles &&= others(values.styles);
    values.variations &&= values.variations.map((v) => others(v.split("+")).join("+") || "free");
  }
  changed();
}

export function order() {
  const { style, ...rest } = settings();
  return { command: desk.command, ...rest, style: rest.path ? undefined : style };
}
