// Errors and notices, each shown beside its cause.

import { $$, element, iconButton } from "./dom.js";

/** Something that the user can put right. `option` names the setting at fault, if one is. */
export class Refusal extends Error {
  constructor(message, option = null) {
    super(message);
    this.option = option;
  }
}

/** A message that opens with a file's name keeps that name's case. */
function sentence(text) {
  const opening = /^[^:]*\.\w+: /.test(text) ? text[0] : text[0].toUpperCase();
  return opening + text.slice(1) + (/[.?…]$/.test(text) ? "" : ".");
}

export function clear(place) {
  for (const message of $$(".message", place)) message.remove();
}

export function tell(place, text, ...actions) {
  return show(place, { class: "message", role: "status" }, text, actions);
}

export function complain(place, text) {
  return show(place, { class: "message problem", role: "alert" }, text, []);
}

function show(place, attributes, text, actions) {
  clear(place);
  const words = element("span", {}, sentence(text), ...actions.flatMap((action) => [" ", action]));
  const message = element("p", attributes, words);
  message.append(iconButton("close", "Dismiss", () => message.remove()));
  place.append(message);
  message.scrollIntoView({ block: "nearest" });
  return message;
}

/** A handler whose refusals appear in this place. */
export function beside(place, action) {
  return async (...args) => {
    clear(place);
    try {
      return await action(...args);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      complain(place, error.message);
    }
  };
}
