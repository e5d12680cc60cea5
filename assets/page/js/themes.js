// Bringing a theme in, and correcting how it was read.

import { $, $$, button, element, options } from "./dom.js";
import { beside, clear, complain, Refusal, tell } from "./messages.js";
import { ask } from "./server.js";
import { desk, restore, set, setBars, setTheme } from "./settings.js";
import { added, on, put, select, selectedCard, state } from "./state.js";
import { keyName, nameOf } from "./words.js";

/** A byte past the server's limit is enough for it to say what is wrong with a file. */
const MOST_BYTES = 5_000_001;
const messages = $("#theme-messages");
const reading = $("#reading");

export function upload(file, query = {}) {
  return ask("themes", { query: { name: file.name, ...query }, body: file.slice(0, MOST_BYTES) });
}

export async function adopt(card) {
  const before = state.selected;
  if (desk.unusedStyle) desk.settings.vary.style = desk.unusedStyle;
  desk.unusedStyle = null;
  put(card);
  setTheme(card);
  select(card.id, { bar: 0 });
  await added(`adding ${card.title}`, [card], before);
}

/** A take's own file brings back its settings, and its theme if that is still here. */
function restoreFrom(card) {
  const same = JSON.stringify({ ...card.order, takes: 0 });
  const isSame = (take) => take.number && JSON.stringify({ ...take.order, takes: 0 }) === same;
  // One seed may have been used on several themes, and then the file's name tells them apart.
  const takes = [...state.cards.values()].filter(isSame);
  const number = Number(card.title.match(/take-(\d+)/)?.[1]);
  const take = takes.find((each) => each.number === number) ?? takes.at(-1);
  const source = state.cards.get(take?.source);
  restore(card.order, source ?? card);
  if (!source && card.order.command !== "compose") {
    if (["vary", "suite", "layers"].includes(card.order.command)) setBars(null);
    set({ melody: undefined });
    const news = "Its settings are back, but its theme is not here, so the take stands in for it.";
    return tell(messages, news);
  }
  const onclick = () => {
    desk.settings.vary = {};
    setTheme(card, { command: "vary" });
    clear(messages);
  };
  const instead = button({ class: "link", onclick }, "Vary it instead");
  tell(messages, "This was made here, so its settings are back.", instead);
}

/** A file that is refused does not keep the others out. */
export async function bring(files) {
  const refusals = new Set();
  for (const file of files) {
    tell(messages, `Reading ${file.name}…`);
    try {
      const card = await upload(file);
      clear(messages);
      await adopt(card);
      if (card.order) restoreFrom(card);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refusals.add(error.message);
    }
  }
  if (refusals.size) complain(messages, [...refusals].join(". "));
}

export function bringAbc(text) {
  const title = text.match(/^T:\s*(.+)/m)?.[1].trim() ?? "Pasted theme";
  return upload(new File([text], `${title.slice(0, 80)}.abc`)).then(adopt);
}

/** The field that is half typed, which the answer to an earlier correction must leave alone. */
let typing = null;

function renderReading() {
  const card = selectedCard();
  if (card?.kind !== "theme") return;
  const { key, tempo, metre, pickup } = card.facts;
  const keys = [...new Set([...state.setup.keys, key])];
  reading.key.replaceChildren(...options(keys.map((name) => [name, keyName(name)])));
  const shown = { key, metre, tempo: +tempo.toFixed(2), pickup: +pickup.toFixed(3) };
  for (const [name, value] of Object.entries(shown)) {
    if (name !== typing) reading[name].value = value;
  }
  $("#remarks").textContent = (state.cards.get(card.source) ?? card).remarks.join(" ");
  $("#tracks").hidden = card.tracks.length < 2;
  const upload = card.source ?? card.id;
  if ($("#tracks").dataset.upload !== upload) {
    $("#tracks").dataset.upload = upload;
    const box = (value) => element("input", { type: "checkbox", name: "tracks", value });
    const labels = card.tracks.map((name, n) =>
      element("label", {}, box(n + 1), name ? `${n + 1} ${name}` : `Track ${n + 1}`),
    );
    $("#tracks").replaceChildren(element("legend", {}, "Tracks"), ...labels);
  }
  for (const box of $$("#tracks input")) {
    box.checked = card.reading.tracks?.includes(Number(box.value)) ?? true;
  }
}

function correction({ name, value }) {
  if (name === "tracks") return $$("#tracks :checked").map((box) => Number(box.value));
  if (!value.trim()) return undefined;
  if (name === "key" || name === "metre") return value;
  const number = Number(value.replace(",", "."));
  if (Number.isNaN(number)) throw new Refusal(`the ${name} must be a number`);
  return number;
}

/** A correction is a new reading of the upload, so earlier takes keep the theme that they had. */
const correct = beside($("#reading-messages"), async (name, field) => {
  const old = selectedCard();
  const body = { ...old.reading, [name]: field() };
  const card = await ask(`cards/${old.source ?? old.id}/reading`, { body });
  put(card);
  if (desk.theme === old.id) setTheme(card);
  select(card.id, ["metre", "pickup"].includes(name) ? { bar: 0 } : {});
  await added(`correcting the ${name} of ${nameOf(card)}`, [card], old.id, old);
});

let corrections = Promise.resolve();
reading.oninput = ({ target }) => {
  typing = target.name;
};
reading.addEventListener("focusout", () => {
  typing = null;
});
reading.onchange = ({ target: { name, value } }) => {
  typing = null;
  const ticked = name === "tracks" && correction({ name });
  const field = () => ticked || correction({ name, value });
  corrections = corrections.then(() => correct(name, field));
};
reading.onsubmit = (event) => event.preventDefault();

const pasting = $("#paste-dialog");
const pasted = beside($(".messages", pasting), async () => {
  await bringAbc($("textarea", pasting).value);
  pasting.close();
});
$("#paste").onclick = () => pasting.showModal();
$("form", pasting).onsubmit = (event) => {
  event.preventDefault();
  pasted();
};

on("select", renderReading);
on("range", (range) => state.selected === desk.theme && setBars(range));
on("setup", () => {
  const example = (name) => {
    const load = async () => adopt(await ask("examples", { method: "POST", query: { name } }));
    return button({ onclick: beside(messages, load) }, name);
  };
  $("#example-menu").replaceChildren(...state.setup.examples.map(example));
});
