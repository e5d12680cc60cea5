// The style picker: moods on a square of valence and arousal, and everything else as cards.

import { $, $$, button, element, icon } from "./dom.js";
import { desk, set, settings } from "./settings.js";
import { emit, on, state } from "./state.js";
import { COMPOSERS, capital, MOODS } from "./words.js";

export function allStyles() {
  return [...Object.keys(MOODS), ...state.setup.composers, ...state.setup.ownStyles];
}

function choice(value, name, about, hue = "accent") {
  const input = element("input", { type: "radio", name: "style", value, "aria-label": name });
  const label = element("label", { class: "choice", title: `${name}: ${about}`, "data-hue": hue });
  label.append(input, element("b", {}, name), element("small", {}, about));
  return label;
}

function build() {
  const { composers, ownStyles } = state.setup;
  const moods = Object.entries(MOODS).map(([name, about]) =>
    choice(name, capital(name), about, name),
  );
  const plain = choice("", "As it is", "the theme's own style");
  plain.id = "own-style";
  $("#moods").replaceChildren(...moods);
  $("#composers").replaceChildren(
    plain,
    ...composers.map((name) => choice(name, capital(name), COMPOSERS[name] ?? "")),
    ...ownStyles.map((name) => choice(name, name, "your own")),
    button(
      { class: "choice teach", "aria-label": "Teach it a style", onclick: () => emit("teach") },
      element("b", {}, icon("plus"), "Teach"),
      element("small", {}, "a style of your own"),
    ),
  );
  render();
}

/** Layers take several styles, and a path takes the place of one. */
function render() {
  const { style = "", styles = [], path } = settings();
  const several = desk.command === "layers";
  $("#own-style").hidden = several || desk.command === "compose";
  $("#mood-panel legend").textContent = several ? "Layers" : "Mood";
  for (const input of $$("#styles input")) {
    input.type = several ? "checkbox" : "radio";
    input.checked = several ? styles.includes(input.value) : !path && input.value === style;
  }
}

$("#styles").oninput = ({ target: { type, value, checked } }) => {
  if (type === "checkbox") {
    const stays = (name) => name !== value && allStyles().includes(name);
    const others = settings().styles?.filter(stays) ?? [];
    return set({ styles: checked ? [...others, value] : others });
  }
  // A style that is picked just before a theme is dropped is meant for that theme.
  desk.unusedStyle = desk.command === "compose" ? value : null;
  set({ style: value || undefined, path: undefined });
};

on("setup", build);
on("desk", render);
