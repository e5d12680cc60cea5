// What the selected card is, and everything that can be made from it.

import { $, $$, arrange, button, element } from "./dom.js";
import { write } from "./jobs.js";
import { beside } from "./messages.js";
import { ask } from "./server.js";
import { restore, setTheme } from "./settings.js";
import { mark, on, put, select, selectedCard, state } from "./state.js";
import { allStyles } from "./styles.js";
import { stage } from "./transport.js";
import { barsName, capital, clock, counted, hueOf, keyName, nameOf, percent } from "./words.js";

const RATINGS = [1, 2, 3, 4, 5];

/** A handler for the selected card, once that is written. */
function onCard(action) {
  return beside($("#stage-messages"), () => selectedCard()?.facts && action(selectedCard()));
}

function originality([first, bars]) {
  if (!bars) return "No bar found in the training music";
  return `${barsName([first, first + bars - 1])} also in the training music`;
}

function factsOf({ facts, order, kind }) {
  if (!facts) return [["Length", "Being written…"]];
  const { key, tempo, metre, bars, seconds, loops, closeness, borrowed } = facts;
  const length = `${counted(bars, "bar")}, ${clock(seconds)}${loops ? ", loops" : ""}`;
  if (kind === "theme") return [["Length", length]];
  return [
    ["Key", keyName(key)],
    ["Tempo", `${+tempo.toFixed(2)} bpm`],
    ["Metre", metre],
    ["Length", length],
    closeness != null && ["Closeness", `${percent(closeness)} of notes shared`],
    borrowed && ["Originality", originality(borrowed)],
    order && ["Seed", order.seed],
    order?.model && order.model !== "studio" && ["Model", order.model],
  ].filter(Boolean);
}

/** The cards that led to this one, oldest first. A corrected theme stands for its upload. */
function ancestors(card) {
  const line = [];
  for (let at = card; at.kind === "take" && state.cards.has(at.source); ) {
    at = state.cards.get(at.source);
    if (line.includes(at)) break;
    line.unshift(at);
  }
  return line;
}

function render() {
  const card = selectedCard();
  if (!card) return;
  const isTake = card.kind === "take";
  $("#stage").dataset.hue = hueOf(card);
  for (const part of $$("[data-kind]")) part.hidden = part.dataset.kind !== card.kind;
  $("#name").textContent = nameOf(card);
  $("#what").textContent = isTake ? card.what || card.title : "Theme";
  const link = (earlier) =>
    button({ class: "link", onclick: () => select(earlier.id) }, nameOf(earlier));
  arrange($("#history"), ancestors(card).map(link));
  $("#history").hidden = !$("#history").children.length;
  const fact = ([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value));
  $("#facts").replaceChildren(...factsOf(card).map(fact));
  $("#star").ariaPressed = Boolean(card.starred);
  $$("#rating button").forEach((dot, index) => {
    dot.ariaPressed = RATINGS[index] === card.rating;
    dot.classList.toggle("lit", RATINGS[index] <= card.rating);
  });
  for (const action of $$("#actions > button, #range > button:not(.icon), .judging button")) {
    action.disabled = !card.facts;
  }
  $("#more-like").hidden = !(isTake && card.order);
  $("#use-settings").hidden = !card.order;
}

export const toggleStar = (card) =>
  mark(`${card.starred ? "unstarring" : "starring"} ${nameOf(card)}`, [card], {
    starred: !card.starred,
  });

export const star = onCard((card) => card.kind === "take" && toggleStar(card));
export const remove = onCard((card) => mark(`removing ${nameOf(card)}`, [card], { removed: true }));

export const redo = onCard(({ id }) => {
  const { range } = stage;
  return range && write({ command: "redo", bars: range.join("-") }, id);
});

/** The same request with a new seed. A new piece also keeps the key and tempo that it drew. */
export const moreLikeThis = onCard(({ order, source, facts, kind }) => {
  if (kind !== "take" || !order) return;
  const drawn = order.command === "compose" && order.model === "studio";
  const key = drawn && !order.path && !order.chords ? facts.key : order.key;
  const tempo = drawn && !order.seconds ? Math.round(facts.tempo) : order.tempo;
  return write({ ...order, key, tempo, seed: undefined, takes: undefined }, source);
});

function rate(value) {
  return onCard(async ({ id, rating: before }) => {
    const rating = value === before ? null : value;
    await ask(`cards/${id}/rating`, { method: "PUT", body: { rating } });
    put({ ...state.cards.get(id), rating });
  });
}

$("#rating").append(
  ...RATINGS.map((value) => {
    const label = `Rate it ${value} of ${RATINGS.length}`;
    return button({ "aria-label": label, title: label, onclick: rate(value) });
  }),
);
$("#star").onclick = star;
$("#remove").onclick = remove;
$("#redo").onclick = redo;
$("#more-like").onclick = moreLikeThis;
$("#vary-it").onclick = onCard(({ id }) => write({ command: "vary" }, id));
$("#continue-it").onclick = onCard(({ id }) => write({ command: "continue" }, id));
for (const use of $$(".use-theme")) use.onclick = onCard((card) => setTheme(card));
$("#use-range").onclick = onCard((card) => setTheme(card, { bars: stage.range }));
$("#use-settings").onclick = onCard((card) =>
  restore(card.order, state.cards.get(card.source) ?? card),
);

on("select", render);
on("cards", render);
on("setup", () => {
  const restyle = (style) => {
    const onclick = onCard(({ id }) => write({ command: "vary", style, keep: ["melody"] }, id));
    return button({ onclick }, capital(style));
  };
  $("#restyle-menu").replaceChildren(...allStyles().map(restyle));
});
