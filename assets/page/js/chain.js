// Takes lined up to be joined into one piece.

import { $, element, iconButton } from "./dom.js";
import { beside } from "./messages.js";
import { ask, memory } from "./server.js";
import { added, on, put, select, state } from "./state.js";
import { nameOf } from "./words.js";

let links = memory.get("chain") ?? [];

function setLinks(ids) {
  links = ids.filter((id) => state.cards.has(id));
  memory.set("chain", links);
  $("#chain").hidden = !links.length;
  $("#join").disabled = links.length < 2;
  $("#chain ol").replaceChildren(...links.map(link));
}

function link(id, index) {
  const name = nameOf(state.cards.get(id));
  const without = links.toSpliced(index, 1);
  const earlier = () => setLinks(without.toSpliced(index - 1, 0, id));
  return element(
    "li",
    {},
    ...(index ? [iconButton("left", `Move ${name} earlier`, earlier)] : []),
    element("span", {}, name),
    iconButton("close", `Take ${name} out of the chain`, () => setLinks(without)),
  );
}

$("#chain-it").onclick = () => setLinks([...links, state.selected]);
$("#join").onclick = beside($("#shelf-messages"), async () => {
  const before = state.selected;
  const card = await ask("chains", { body: { ids: links } });
  put(card);
  select(card.id, { bar: 0 });
  setLinks([]);
  await added("joining takes", [card], before);
});
on("setup", () => setLinks(links));
