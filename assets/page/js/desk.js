// The desk: its fields show the settings, and its one button writes takes.

import { $, $$, element, iconButton, options } from "./dom.js";
import { write } from "./jobs.js";
import { clear, complain, Refusal } from "./messages.js";
import { desk, order, save, set, setCommand, setTheme, settings, themeCard } from "./settings.js";
import { on, select, state } from "./state.js";
import { allStyles } from "./styles.js";
import * as words from "./words.js";

const form = $("#desk");
const BUTTONS = { compose: "Compose", continue: "Continue", redo: "Redo" };

const inUse = (node) => !node.closest("[data-for][hidden]");
const fields = (within = form) => $$(".field [name]", within).filter(inUse);

/** What is not a number goes to the server as it is, which then says what is wrong with it. */
function entered(field) {
  if (field.type === "checkbox") {
    return $$(`[name=${field.name}]:checked`, form).map(({ value }) => value);
  }
  const text = field.value.trim();
  if (!text) return undefined;
  const number = Number(text.replace(",", "."));
  const numeric = "number" in field.dataset || field.type === "range";
  return numeric && Number.isFinite(number) ? number : text;
}

function offer(name, pairs) {
  const select = $(`[name=${name}]`, form);
  const value = settings()[name];
  const known = value == null || pairs.some(([each]) => each === value);
  const all = known || value === "studio" ? pairs : [...pairs, [value, value]];
  if (select.dataset.offered === JSON.stringify(all)) return;
  select.dataset.offered = JSON.stringify(all);
  select.replaceChildren(...options(all));
}

function renderChoices() {
  const { command } = desk;
  const { keys, models } = state.setup;
  const tracks = themeCard()?.tracks.map((name, n) => [`${n + 1}`, `${n + 1} ${name}`]) ?? [];
  const techniques = words.TECHNIQUES.filter(([name]) => command !== "redo" || !name.includes("/"));
  offer("key", [["", "Any"], ...keys.map((key) => [key, words.keyName(key)])]);
  offer("technique", techniques);
  offer("melody", [["", "The top line, or a track called Melody"], ...tracks]);
  offer("model", [["", "studio"], ...(models[command] ?? []).map((name) => [name, name])]);
}

function render() {
  const [{ command }, values, theme] = [desk, settings(), themeCard()];
  for (const part of $$("[data-for]", form)) {
    part.hidden = !part.dataset.for.split(" ").includes(command);
  }
  $("#no-theme").hidden = Boolean(theme);
  $("#has-theme").hidden = !theme;
  if (theme) {
    const { bars, metre, key } = theme.facts;
    $("#show-theme b").textContent = words.nameOf(theme);
    $("#show-theme small").textContent =
      `${words.counted(bars, "bar")} · ${metre} · ${words.keyName(key)}`;
    $("#command").value = command;
  }
  renderChoices();
  const closeness =
    values.closeness ?? state.setup.closeness[command] ?? state.setup.closeness.vary;
  for (const field of fields()) {
    const value = field.name === "closeness" ? closeness : values[field.name];
    if (field.type === "checkbox") field.checked = Boolean(value?.includes(field.value));
    else if (entered(field) !== value) field.value = value ?? "";
    if (field.selectedIndex < 0) field.selectedIndex = 0;
  }
  $("#closeness-words").value = `${words.percent(closeness)}, ${words.closenessName(closeness)}`;
  $("[name=takes]", form).placeholder = ["suite", "layers"].includes(command) ? 1 : 4;
  for (const details of $$("details", form)) {
    const own = fields(details).map(({ name }) => [name, values[name]]);
    $("summary small", details).textContent = words.summary(Object.fromEntries(own));
  }
  renderVariations();
  $("#go").textContent = BUTTONS[command] ?? "Vary";
}

function renderVariations() {
  const [list, names] = [$("#variations"), desk.settings.suite.variations ?? []];
  const styles = [["", "Same style"], ...allStyles().map((name) => [name, words.capital(name)])];
  const shown = JSON.stringify([names.length, styles]);
  if (list.dataset.shown !== shown) {
    list.dataset.shown = shown;
    list.replaceChildren(...names.map((_, index) => variationRow(index, styles)));
  }
  names.forEach((name, index) => {
    for (const select of $$("select", list.children[index])) {
      const offered = [...select.options].map(({ value }) => value);
      select.value = name.split("+").find((part) => offered.includes(part)) ?? "";
    }
  });
}

function variationRow(index, styles) {
  const name = `variation ${index + 1}`;
  const choose = (label, pairs) =>
    element("select", { "aria-label": `${label} of ${name}` }, ...options(pairs));
  const selects = [choose("Technique", words.TECHNIQUES), choose("Style", styles)];
  const oninput = () => {
    const parts = selects.map(({ value }) => value).filter(Boolean);
    set({ variations: settings().variations.with(index, parts.join("+") || "free") });
  };
  const remove = iconButton("close", `Leave out ${name}`, () => {
    set({ variations: settings().variations.toSpliced(index, 1) });
    $("#add-variation").focus();
  });
  return element("li", { oninput }, ...selects, remove);
}

function clearProblems() {
  for (const field of $$("[aria-invalid]", form)) field.ariaInvalid = null;
  for (const problem of $$("#desk-problem", form)) problem.remove();
}

/** Under the field that is at fault, which is brought into view; or else above the button. */
function showProblem({ message, option }) {
  const field = fields().find(({ name }) => name === option);
  const group = $$("[data-option]", form).find((part) => part.dataset.option === option);
  const holder = field?.closest(".field") ?? (group && inUse(group) ? group : null);
  const place = element("div", { id: "desk-problem", class: "wide" });
  holder?.closest("details")?.setAttribute("open", "");
  if (!holder) $("#desk-messages").append(place);
  else {
    const next = holder.nextElementSibling;
    (next?.offsetTop === holder.offsetTop ? next : holder).after(place);
  }
  complain(place, message);
  field?.setAttribute("aria-invalid", true);
  field?.setAttribute("aria-errormessage", place.id);
  field?.focus();
}

form.oninput = ({ target }) => {
  clearProblems();
  if (!target.matches(".field [name]")) return;
  const other = target.dataset.or ? { [target.dataset.or]: undefined } : {};
  set({ ...other, [target.name]: entered(target) });
};

form.onsubmit = async (event) => {
  event.preventDefault();
  clearProblems();
  clear(form);
  desk.unusedStyle = null;
  save();
  try {
    await write(order(), desk.theme);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    clearProblems();
    showProblem(error);
  }
};

for (const details of $$("details", form)) {
  const reveal = () => details.open && details.scrollIntoView({ block: "nearest" });
  $("summary", details).onclick = () => requestAnimationFrame(reveal);
}
$("#command").onchange = ({ target }) => setCommand(target.value);
$("#show-theme").onclick = () => select(desk.theme);
$("#clear-theme").onclick = () => {
  setTheme(null);
  $("#theme-file").focus();
};
$("#add-variation").onclick = () => set({ variations: [...(settings().variations ?? []), "free"] });

on("desk", render);
on("cards", () => {
  const theme = themeCard();
  if (desk.theme && (!theme || (theme.removed && !desk.themeFromHistory))) {
    // Undoing a correction brings back another reading of the same upload.
    const upload = theme?.kind === "theme" && (theme.source ?? theme.id);
    const isReading = (card) => card.kind === "theme" && (card.source ?? card.id) === upload;
    setTheme([...state.cards.values()].find((card) => !card.removed && isReading(card)));
  }
});
on("setup", render);
