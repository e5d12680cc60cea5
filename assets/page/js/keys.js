// The computer's keyboard.

import { $, element } from "./dom.js";
import { stop } from "./jobs.js";
import { player } from "./player.js";
import { listed } from "./shelf.js";
import { moreLikeThis, redo, remove, star } from "./stage.js";
import { batchOf, select, selectedCard, state } from "./state.js";
import * as transport from "./transport.js";

function stepTake(step) {
  const cards = listed();
  const next = cards[cards.findIndex(({ id }) => id === state.selected) + step];
  if (next) select(next.id);
}

function pickTake({ key }) {
  const card = selectedCard() && batchOf(selectedCard())[key - 1];
  if (card) select(card.id);
}

const direction = ({ key }) => (["ArrowLeft", "ArrowUp"].includes(key) ? -1 : 1);

/** How the keys are shown, what they do, their names, and the action. */
const SHORTCUTS = [
  ["Space", "Play or pause", [" "], () => player.toggle()],
  ["↑ ↓", "The take before, or after", ["ArrowUp", "ArrowDown"], (e) => stepTake(direction(e))],
  ["1 to 9", "A take or layer of this batch", [..."123456789"], pickTake],
  ["T", "The theme, in place of its variation", ["t"], transport.toggleTheme],
  ["← →", "Back or on a bar", ["ArrowLeft", "ArrowRight"], (e) => transport.stepBars(direction(e))],
  [
    "Shift ← →",
    "Choose bars",
    ["Shift ArrowLeft", "Shift ArrowRight"],
    (e) => transport.stretchBars(direction(e)),
  ],
  ["Home", "Back to the start", ["Home"], () => $("#rewind").click()],
  ["L", "Loop", ["l"], transport.toggleLoop],
  ["R", "Redo the chosen bars", ["r"], redo],
  ["M", "More like this", ["m"], moreLikeThis],
  ["S", "Star", ["s"], star],
  ["N", "Notation or roll", ["n"], transport.toggleScore],
  ["+ −", "Zoom", ["+", "=", "-"], ({ key }) => transport.zoom(key === "-" ? 1 / 1.5 : 1.5)],
  ["Delete", "Remove the take", ["Delete", "Backspace"], remove],
  ["Ctrl Z", "Undo", ["Ctrl z"], () => $("#undo").click()],
  ["Ctrl Enter", "Write new takes", ["Ctrl Enter"], () => $("#desk").requestSubmit()],
  [
    "Esc",
    "Stop writing, or let go of the bars",
    ["Escape"],
    () => stop() || transport.chooseBars(null),
  ],
  ["?", "These keys", ["?"], () => $("#help-dialog").showModal()],
];

function nameOfKey({ key, ctrlKey, metaKey, shiftKey }) {
  const named = key.length > 1 ? key : key.toLowerCase();
  const shifted = shiftKey && (key.length > 1 || ctrlKey || metaKey);
  return `${ctrlKey || metaKey ? "Ctrl " : ""}${shifted ? "Shift " : ""}${named}`;
}

// A control that was reached by the keyboard keeps its own keys. One that was clicked does not,
// so Space plays after a click on Compose, and does not compose again.
let pointed = false;
addEventListener("pointerdown", () => {
  pointed = true;
});

function belongsToControl(target, name) {
  if (name === "Ctrl Enter" || name === "Escape") return false;
  if (target.matches("textarea, input:not([type=radio], [type=checkbox], [type=range])"))
    return true;
  if (target.matches("select")) return !(pointed && name === " ");
  if (name === " ") return !pointed && target.matches("button, input, summary");
  const moves = name.includes("Arrow") || name === "Home";
  return moves && target.matches(pointed ? "[type=range]" : "[type=radio], [type=range], #score");
}

addEventListener("keydown", (event) => {
  if (event.key === "Tab") pointed = false;
  if (!event.key || event.altKey || $("dialog[open], :popover-open")) return;
  const name = nameOfKey(event);
  const action = SHORTCUTS.find(([, , names]) => names.includes(name))?.[3];
  if (!action || belongsToControl(event.target, name)) return;
  event.preventDefault();
  if (name === " " && pointed) event.target.blur(); // or the key's release would press it
  if (!event.repeat || name.includes("Arrow")) action(event);
});

$("#shortcuts").append(
  ...SHORTCUTS.flatMap(([keys, does]) => [
    element("dt", {}, element("kbd", {}, keys)),
    element("dd", {}, does),
  ]),
);
$("#help").onclick = () => $("#help-dialog").showModal();
