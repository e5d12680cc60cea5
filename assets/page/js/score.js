// A take as a score, with the bar that is sounding picked out.

import { $, $$, element } from "./dom.js";
import { ask } from "./server.js";
import { emit } from "./state.js";

const sheet = $("#score");
let [wanted, measures, firstBar, current] = [null, [], 1, null];

export async function showScore(card, music) {
  const width = Math.max(Math.round(sheet.clientWidth / 50) * 50, 550);
  const request = `${card.id} ${width} ${Boolean(card.facts)}`;
  if (request === wanted) return;
  [wanted, measures] = [request, []];
  sheet.replaceChildren(element("p", { class: "hint" }, card.facts ? "Engraving…" : "Writing…"));
  if (!card.facts) return;
  const pages = await ask(`cards/${card.id}/score`, { query: { width } }).catch((error) => {
    wanted = null;
    throw error;
  });
  if (request !== wanted) return;
  const parsed = (page) => new DOMParser().parseFromString(page, "image/svg+xml").documentElement;
  sheet.replaceChildren(...pages.map(parsed));
  measures = $$(".measure", sheet);
  firstBar = music.barAt(music.notes[0][0]);
  sheet.scrollTop = 0;
}

export function followScore(bar) {
  const measure = measures[bar - firstBar];
  if (measure === current) return;
  current?.classList.remove("sounding");
  current = measure;
  if (!measure) return;
  measure.classList.add("sounding");
  const [box, view] = [measure, sheet].map((node) => node.getBoundingClientRect());
  if (box.top < view.top || box.bottom > view.bottom) sheet.scrollTop += box.top - view.top - 16;
}

sheet.onclick = ({ clientX: x, clientY: y }) => {
  const index = measures.findIndex((measure) => {
    const { left, right, top, bottom } = measure.getBoundingClientRect();
    return x >= left && x <= right && y >= top && y <= bottom;
  });
  if (index >= 0) emit("place-chosen", firstBar + index);
};
