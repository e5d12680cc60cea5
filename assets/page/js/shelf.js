// Every take and theme, in the batches in which they were made, newest first.

import { $, arrange, button, element, icon, iconButton, setIcon } from "./dom.js";
import { beside } from "./messages.js";
import { paintThumbnail } from "./paint.js";
import { piano } from "./piano.js";
import { player } from "./player.js";
import { toggleStar } from "./stage.js";
import { musicAtHand, musicOf, on, select, shownCards, starredTakes, state } from "./state.js";
import { brief, capital, hueOf, nameOf, redoneBars, summary } from "./words.js";

const guarded = (action) => beside($("#shelf-messages"), action);
const [tiles, batches, inView] = [new Map(), new Map(), new Set()];
let onlyStarred = false;

export function listed() {
  return onlyStarred ? starredTakes() : shownCards();
}

/** A card's notes are fetched only once it is scrolled near. */
const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    inView[isIntersecting ? "add" : "delete"](target.dataset.id);
    if (isIntersecting) guarded(thumbnail)(target.dataset.id);
  }
});

async function thumbnail(id) {
  const music = inView.has(id) && (await musicOf(id));
  const [tile, card] = [tiles.get(id), state.cards.get(id)];
  if (!(music && tile && card)) return;
  const redone = card.kind === "take" && redoneBars(card.order);
  paintThumbnail($("canvas", tile), music, hueOf(card), redone && [redone[0] - 1, redone[1] + 1]);
}

function makeTile({ id, kind, number, title }) {
  const name = kind === "take" ? `take ${number}` : `theme ${title}`;
  const play = iconButton("play", `Play ${name}`, () =>
    id === state.selected ? player.toggle() : select(id, { play: true }),
  );
  play.className = "round";
  const body = button(
    { class: "body", "aria-label": `Show ${name}`, onclick: () => select(id) },
    element("canvas"),
    element("b"),
    element("small"),
  );
  const tile = element("li", { class: `tile ${kind}`, "data-id": id }, body, play);
  const onclick = guarded(() => toggleStar(state.cards.get(id)));
  const star = button({ class: "icon star", "aria-label": `Star ${name}`, onclick }, icon("star"));
  if (kind === "take") tile.append(star);
  tiles.set(id, tile);
  watcher.observe(tile);
  return tile;
}

function renderTile(card) {
  const tile = tiles.get(card.id) ?? makeTile(card);
  const layer = card.kind === "take" && card.order?.command === "layers";
  const [selected, play] = [card.id === state.selected, $(".round", tile)];
  tile.dataset.hue = hueOf(card);
  tile.classList.toggle("unwritten", !card.facts);
  $(".body", tile).ariaCurrent = selected;
  $("b", tile).textContent = nameOf(card) + (layer ? ` · ${capital(card.style)}` : "");
  $("small", tile).textContent = card.facts ? brief(card.facts) : "Being written…";
  play.disabled = !(piano.ready && (card.facts || musicAtHand(card.id)));
  play.ariaPressed = selected && player.playing;
  setIcon(play, selected && player.playing ? "pause" : "play");
  const star = $(".star", tile);
  if (star) Object.assign(star, { ariaPressed: Boolean(card.starred), disabled: !card.facts });
  return tile;
}

function heading({ kind, title, what, order, source }) {
  if (kind === "theme") return ["Theme", ""];
  const from = state.cards.get(source);
  const name = order?.command === "layers" ? "Layers" : what || title;
  const leftOut = ["seed", "takes", "path", ...(order?.command === "redo" ? ["bars"] : [])];
  const about = [from && `from ${nameOf(from)}`, order && summary(order, leftOut)];
  return [name, about.filter(Boolean).join(" · ")];
}

function renderBatch([id, cards]) {
  if (!batches.has(id)) {
    const title = element("h3", {}, element("b"), element("small"));
    batches.set(id, element("div", { class: "batch" }, title, element("ul")));
  }
  const batch = batches.get(id);
  [$("h3 b", batch).textContent, $("h3 small", batch).textContent] = heading(cards[0]);
  batch.dataset.size = Math.min(cards.length, 4);
  arrange($("ul", batch), cards.map(renderTile));
  return batch;
}

function render() {
  const starred = starredTakes().length;
  onlyStarred &&= starred > 0;
  $("#with-starred").hidden = !starred;
  $("#only-starred").textContent = `Only starred (${starred})`;
  $("#only-starred").ariaPressed = onlyStarred;
  document.body.classList.toggle("empty", !shownCards().length);
  arrange($("#batches"), [...Map.groupBy(listed(), (card) => card.batch)].map(renderBatch));
}

function renderSome(...ids) {
  for (const id of ids) if (tiles.has(id) && state.cards.has(id)) renderTile(state.cards.get(id));
}

$("#only-starred").onclick = () => {
  onlyStarred = !onlyStarred;
  render();
};
on("cards", render);
on("piano", render);
on("transport", () => renderSome(state.selected));
on("music", (id) => {
  renderSome(id);
  thumbnail(id);
});
on("select", ({ previous }) => {
  renderSome(previous?.id, state.selected);
  const [tile, shelf] = [tiles.get(state.selected), $("#batches")];
  const scrolls = getComputedStyle(shelf).overflowY === "auto";
  if (scrolls) tile?.scrollIntoView({ block: "nearest" });
});
const repaint = () => inView.forEach(guarded(thumbnail));
on("repaint", repaint);
new ResizeObserver(repaint).observe($("#batches"));
