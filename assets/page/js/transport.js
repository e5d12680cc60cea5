// What is on the stage and what is heard: ties the selection, the player, the roll and the score.

import { $, clamp, options, setIcon } from "./dom.js";
import { beside } from "./messages.js";
import { piano } from "./piano.js";
import { player } from "./player.js";
import * as roll from "./roll.js";
import { followScore, showScore } from "./score.js";
import { memory } from "./server.js";
import { emit, musicAtHand, musicOf, on, selectedCard, state } from "./state.js";
import { barsName, clock, hueOf } from "./words.js";

const guarded = (action) => beside($("#stage-messages"), action);
export const stage = { music: null, range: null, looping: false, hearingTheme: false };
/** The card whose music is in the player, and how the selected one is to arrive. */
let [loaded, arrival] = [null, null];
let animating = false;

const isLayer = (card) => card?.order?.command === "layers";

/** How many of its theme's bars lie before a take's first. */
function barsSkipped(card) {
  const partial = ["vary", "layers"].includes(card.order?.command) && card.kind === "take";
  return partial ? (Number.parseInt(card.order.bars, 10) || 1) - 1 : 0;
}

function areKin(a, b) {
  const shared = a.source && a.source === b.source;
  return a.batch === b.batch || shared || a.source === b.id || b.source === a.id;
}

function loopNow() {
  const whole = stage.music && stage.looping ? [1, stage.music.bars] : null;
  return stage.looping ? (stage.range ?? whole) : null;
}

function heard() {
  return stage.hearingTheme ? stage.music.behind : stage.music;
}

/** Put the selected card's music on the stage, keeping the place. */
function arrive(card, music) {
  const { bar, range, play } = arrival;
  const previous = loaded;
  const kin = previous && areKin(previous, card);
  const shift = kin ? barsSkipped(previous) - barsSkipped(card) : 0;
  const kept = kin && !shift && stage.range?.[1] <= music.bars ? stage.range : null;
  const looping = music.loops || (kin && stage.looping && (kept || !stage.range));
  [loaded, arrival] = [card, null];
  Object.assign(stage, { music, range: range ?? kept, hearingTheme: false });
  stage.looping = Boolean(range || looping);
  const layer = isLayer(card);
  const atBarline = layer && previous?.batch === card.batch && previous.id !== card.id;
  player.load(music, { layer, atBarline, shift, loop: loopNow() });
  if (bar !== undefined || !(kin || player.playing)) player.seek(bar ?? 0);
  if (play) player.play();
  render({ afresh: !kin });
  roll.follow(player.tick, false, { reveal: true });
}

on(
  "select",
  guarded(async (how) => {
    const card = selectedCard();
    arrival = how;
    if (how.bar !== undefined) player.pause();
    const music = card && (musicAtHand(card.id) ?? (await musicOf(card.id)));
    if (arrival !== how) return;
    if (music) return arrive(card, music);
    Object.assign(stage, { music: null, range: null, hearingTheme: false });
    player.load(null);
    render();
  }),
);

on("music", (id) => {
  if (id !== state.selected) return;
  const music = musicAtHand(id);
  if (arrival) return arrive(selectedCard(), music);
  stage.music = music;
  player.extend(heard());
  player.loop = loopNow();
  render();
});

on("cards", () => {
  if (loaded?.id === state.selected && selectedCard()) loaded = selectedCard();
  renderScore();
});

function render(how = {}) {
  const { music, range, looping, hearingTheme } = stage;
  const card = selectedCard();
  roll.show({ music, range, hearingTheme, hue: card ? hueOf(card) : "accent", ...how });
  $("#loop").ariaPressed = looping;
  $("#hear-theme").ariaPressed = hearingTheme;
  const reworked = ["redo", "continue"].includes(card?.order?.command);
  $("#hear-theme").textContent = reworked ? "Hear it as it was" : "Hear the theme";
  $("#legend .theme").textContent = reworked ? "old" : "theme";
  $("#hear-theme").hidden = $("#legend").hidden = !music?.behind;
  $("#range").hidden = !range;
  $("#range-name").textContent = range ? barsName(range) : "";
  const sections = music?.sections.map(([bar, name]) => [bar - music.firstBar + 1, name]) ?? [];
  $("#sections").replaceChildren(...options([["", "Go to…"], ...sections]));
  $("#sections").hidden = sections.length < 2;
  renderScore();
  renderButtons();
}

async function renderScore() {
  if ($("#score").hidden || !stage.music || arrival || !selectedCard()) return;
  await guarded(showScore)(selectedCard(), stage.music);
  renderPlace();
}

function renderButtons() {
  $("#play").disabled = !(stage.music && piano.ready);
  $("#play").ariaPressed = player.playing;
  setIcon($("#play"), player.playing ? "pause" : "play");
  renderPlace();
  if (player.playing && !animating) animate();
}

function animate() {
  animating = player.playing;
  renderPlace();
  if (animating) requestAnimationFrame(animate);
}

function renderPlace() {
  const { music } = stage;
  if (!music || !player.music) return;
  const tick = Math.max(music.tickOf(player.place), music.opening);
  const bar = music.barAt(tick);
  roll.follow(tick, player.playing);
  followScore(bar);
  const where = bar > 0 ? `Bar ${bar}` : "Pickup";
  const text = player.switching ? "At the next bar…" : `${where} · ${clock(music.secondsAt(tick))}`;
  if ($("#clock").textContent === text) return;
  $("#clock").textContent = text;
  Object.assign($("#roll"), { ariaValueNow: Math.max(bar, 0), ariaValueText: where });
}

/** Chosen bars loop. */
export function chooseBars(range) {
  if (!stage.music) return;
  Object.assign(stage, { range, looping: Boolean(range) || stage.music.loops });
  player.setLoop(loopNow());
  render();
  emit("range", range);
}

export function goTo(place) {
  if (!stage.music) return;
  const { range } = stage;
  if (range && (place < range[0] || place >= range[1] + 1)) chooseBars(null);
  player.seek(place);
  roll.follow(player.tick, false, { reveal: true });
}

export function stepBars(step) {
  if (!stage.music) return;
  goTo(Math.min(Math.floor(player.place + 1e-6) + step, stage.music.bars));
}

/** Choose the present bar, or move the end of the chosen ones. */
export function stretchBars(step) {
  if (!stage.music) return;
  const here = clamp(Math.floor(player.place + 1e-6), 1, stage.music.bars);
  const [first, last] = stage.range ?? [here, here - step];
  const end = clamp(last + step, 1, stage.music.bars);
  chooseBars(end < first ? [end, last] : [first, end]);
}

export function toggleLoop() {
  if (!stage.music) return;
  stage.looping = !stage.looping;
  player.setLoop(loopNow());
  render();
}

export function toggleTheme() {
  if (!stage.music?.behind) return;
  stage.hearingTheme = !stage.hearingTheme;
  player.load(heard(), { layer: isLayer(loaded) && !stage.hearingTheme });
  render();
}

export function toggleScore() {
  const shown = $("#score").hidden;
  $("#score").hidden = !shown;
  $("#roll").hidden = $("#keyboard").hidden = $("#zoom").hidden = shown;
  $("#show-score").ariaPressed = shown;
  document.body.classList.toggle("reading-score", shown);
  renderScore();
}

export const zoom = (factor) => roll.zoomBy(factor, player.tick);

function setVolume(share) {
  piano.volume = share;
  $("#volume").value = share;
  memory.set("volume", share);
}

on("transport", renderButtons);
on("piano", renderButtons);
on("roll", renderPlace);
on("repaint", () => render());
on("bars-chosen", chooseBars);
on("place-chosen", (place) => {
  goTo(place);
  player.play();
});
$("#play").onclick = () => player.toggle();
$("#rewind").onclick = () => goTo(stage.range?.[0] ?? 0);
$("#loop").onclick = toggleLoop;
$("#hear-theme").onclick = toggleTheme;
$("#show-score").onclick = toggleScore;
$("#clear-range").onclick = () => chooseBars(null);
$("#zoom-in").onclick = () => zoom(1.5);
$("#zoom-out").onclick = () => zoom(1 / 1.5);
$("#zoom-fit").onclick = () => zoom(0);
$("#volume").oninput = ({ target }) => setVolume(target.valueAsNumber);
$("#sections").onchange = ({ target }) => {
  const bar = Number(target.value);
  target.value = "";
  goTo(bar);
  roll.scrollTo(stage.music.barline(bar));
};
setVolume(memory.get("volume") ?? 0.9);
