// How things are named on the page.

export const MOODS = {
  tense: "restless, driven",
  happy: "lively, light",
  sad: "slow, inward",
  calm: "warm, at ease",
};

export const COMPOSERS = {
  bethel: "worship",
  clayderman: "romantic pop",
  einaudi: "minimalist",
  hancock: "jazz",
  hillsong: "worship",
  hisaishi: "film",
  sakamoto: "film, ambient",
  yiruma: "new age",
  bach: "baroque",
  mozart: "classical",
  beethoven: "classical",
  chopin: "romantic",
  grieg: "romantic",
  pop: "song covers",
  game: "soundtracks",
};

export const TECHNIQUES = [
  ["", "Free"],
  ["ornamented", "Ornamented"],
  ["triplets", "Triplets"],
  ["running", "Running notes"],
  ["simpler", "Simpler"],
  ["bass", "Tune in the bass"],
  ["minor", "In the minor"],
  ["major", "In the major"],
  ...["2/4", "3/4", "4/4", "5/4", "2/2", "6/8", "7/8", "9/8", "12/8"].map((m) => [m, `In ${m}`]),
];

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const keyName = (key) => key.replace(/^(.)#/, "$1♯").replace(/^(.)b/, "$1♭");
export const nameOf = (card) => (card.kind === "take" ? `Take ${card.number}` : card.title);
export const barsName = ([first, last]) =>
  first === last ? `Bar ${first}` : `Bars ${first}–${last}`;

export function clock(seconds) {
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

export function closenessName(closeness) {
  const names = ["a free paraphrase", "far from it", "halfway", "recognisable", "a light touch"];
  return names[Math.min(Math.floor(closeness * names.length), names.length - 1)];
}

export function brief({ key, tempo, seconds }) {
  return `${keyName(key)} · ${Math.round(tempo)} bpm · ${clock(seconds)}`;
}

const SETTINGS = {
  bars: (bars) => (typeof bars === "number" ? counted(bars, "bar") : `bars ${bars}`),
  seconds: (seconds) => `${seconds} s`,
  key: keyName,
  tempo: (tempo) => `${tempo} bpm`,
  metre: (metre) => metre !== "4/4" && metre,
  form: String,
  chords: String,
  path: (path) => path.replaceAll(/:\d+/g, "").replaceAll(",", " → "),
  ending: String,
  closeness: (closeness) => `closeness ${percent(closeness)}`,
  keep: (parts) => parts.length > 0 && `keeps ${parts.join(", ")}`,
  melody: (track) => `melody in track ${track}`,
  takes: (takes) => counted(takes, "take"),
  seed: (seed) => `seed ${seed}`,
  model: (model) => model !== "studio" && model,
};

/** Those of an order's settings that say something, in a line. */
export function summary(order, leftOut = []) {
  return Object.entries(SETTINGS)
    .map(([name, say]) => order[name] != null && !leftOut.includes(name) && say(order[name]))
    .filter(Boolean)
    .join(" · ");
}

/** The first and last bar that an order writes anew, if it is of that kind. */
export function redoneBars(order) {
  const numbers = order?.command === "redo" && `${order.bars}`.match(/\d+/g)?.map(Number);
  return numbers ? [numbers[0], numbers.at(-1)] : undefined;
}

/** The name of the colour in which a card is drawn. */
export function hueOf(card) {
  if (card.kind === "theme") return "theme";
  return Object.hasOwn(MOODS, card.style) ? card.style : "accent";
}
