// Start the page, and run its top bar. The other parts wire themselves up as they load.

import "./chain.js";
import "./desk.js";
import "./files.js";
import "./keys.js";
import "./path.js";
import "./record.js";
import "./study.js";
import { $, button } from "./dom.js";
import { beside, complain, Refusal, tell } from "./messages.js";
import { forgetColours } from "./paint.js";
import { piano } from "./piano.js";
import { memory } from "./server.js";
import { emit, mark, on, refresh, select, shownCards, state, undo } from "./state.js";
import { counted } from "./words.js";

const top = $("#top-messages");
const darkness = matchMedia("(prefers-color-scheme: dark)");

function applyScheme(chosen) {
  document.documentElement.style.colorScheme = chosen ?? "";
  forgetColours();
  if (state.setup) emit("repaint");
}

function renderUndo() {
  const step = state.undos.at(-1);
  Object.assign($("#undo"), { disabled: !step, title: step ? `Undo ${step.label}` : "" });
}

$("#scheme").onclick = () => {
  const now = document.documentElement.style.colorScheme || (darkness.matches ? "dark" : "light");
  const next = now === "dark" ? "light" : "dark";
  memory.set("scheme", next);
  applyScheme(next);
};
darkness.onchange = () => applyScheme(memory.get("scheme"));
document.fonts.onloadingdone = () => state.setup && emit("repaint");

$("#undo").onclick = beside(top, async () => {
  const { label, redo } = await undo();
  const again = button({ class: "link", onclick: beside(top, redo) }, "Put it back");
  tell(top, `Undid ${label}.`, again);
});

$("#remove-unstarred").onclick = beside(top, async () => {
  const takes = shownCards().filter((card) => card.kind === "take" && card.facts && !card.starred);
  const what = counted(takes.length, "take");
  if (takes.length) await mark(`removing ${what}`, takes, { removed: true });
  tell(top, `Removed ${what}.`);
});

on("undos", renderUndo);
renderUndo();
applyScheme(memory.get("scheme"));

piano.load().catch((error) => {
  const cause = error instanceof Refusal ? error.message : "this browser cannot load the piano";
  complain($("#sound-messages"), `${cause}. Everything but sound still works`);
});
const remembered = memory.get("selected");
await beside(top, async () => {
  await refresh();
  if (state.cards.has(remembered) && !state.cards.get(remembered).removed) select(remembered);
})();
document.body.classList.remove("loading");
