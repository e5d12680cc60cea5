import { button, el } from "./dom.js";

const STARTS = {
  emotion: "Emotions: the style paper's study",
  composer: "Composers: the style paper's study",
  variation: "Variations: the variation paper's study",
  own: "My own MIDI or audio",
  file: "A design file",
};
const THEMES = "themes";
const WORDS = {
  title: "Title",
  contact: "Who runs it, and how to reach them",
  information: "Information",
  consent: "Statements of consent, one a line",
  instructions: "Instructions",
  debrief: "Debrief",
  hypotheses: "Hypotheses, one a line, such as overall: ours > theirs",
};
const LINES = ["consent", "hypotheses"];
const NUMBERS = {
  seconds: "Seconds a piece",
  groups: "Groups (0 is all)",
  groups_each: "Groups a listener (0 is all)",
  seed: "Seed",
  attention_checks: "Attention checks",
  minimum_age: "Minimum age",
  keep_months: "Months to keep the data",
};
const SWITCHES = {
  practice: "A practice trial",
  headphones: "A headphone screen",
  comments: "Comments on each trial",
  ask_style: "Ask which emotion or style was heard",
};
const CODES = {
  finished: "Code: finished",
  no_consent: "Code: no consent",
  screened_out: "Code: screened out",
  failed_checks: "Code: failed checks",
};
const QUESTION = { name: "Name", text: "Question", points: "Points", low: "Low end", high: "High end" };

/** A list has an item a line. Prose loses the line breaks within its paragraphs. */
const asText = (value) =>
  Array.isArray(value) ? value.join("\n") : value.replace(/(\S)\n(?=\S)/g, "$1 ");
const labelled = (text, input) => el("label", { className: "question" }, el("span", {}, text), input);
const ticked = (text, input) => el("label", { className: "tick" }, input, text);
const select = (choices) =>
  el(
    "select",
    {},
    Object.entries(choices).map(([value, text]) => el("option", { value }, text)),
  );
const mapped = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(name, value)]));

/** One input for each of `labels`, with its label, and a way to read them all. */
function fields(labels, make, wrap = labelled) {
  const inputs = mapped(labels, make);
  const value = (_, input) => (input.type === "checkbox" ? input.checked : input.value);
  return {
    elements: Object.entries(labels).map(([name, text]) => wrap(text, inputs[name])),
    read: () => mapped(inputs, value),
  };
}

function questionList(questions) {
  const rows = new Set();
  const list = el("div");
  const add = (question) => {
    const row = fields(QUESTION, (name) => el("input", { value: question[name], required: true }));
    const remove = () => rows.delete(row) && box.remove();
    const grid = el("div", { className: "grid row" }, row.elements);
    const box = el("div", { className: "box" }, grid, button("Remove", remove, "quiet"));
    rows.add(row);
    list.append(box);
  };
  for (const question of questions) add(question);
  const another = () => add({ ...questions[0], name: "", text: "" });
  return {
    elements: [list, button("Add a question", another)],
    read: () => [...rows].map((row) => row.read()),
  };
}

/** The fields of a design, filled in from a template. `read` takes the uploaded folders' names. */
function editor(design, models, own) {
  const words = fields(WORDS, (name) =>
    name === "title" || name === "contact"
      ? el("input", { value: design[name], className: "long" })
      : el("textarea", { rows: 4, value: asText(design[name]) }),
  );
  const numbers = fields(NUMBERS, (name) =>
    el("input", { type: "number", min: 0, value: design[name], required: true }),
  );
  const tick = (checked) => el("input", { type: "checkbox", checked });
  const switches = fields(SWITCHES, (name) => tick(design[name]), ticked);
  const codes = fields(CODES, (name) => el("input", { value: design.prolific[name] }));
  const given = own ? [] : design.systems.map((system) => system.name);
  const offered = Object.fromEntries([...given, models[0]].map((name) => [name, name]));
  const systems = fields(own ? {} : offered, (name) => tick(given.includes(name)), ticked);
  const trial = select({ likert: "Ratings on a scale", ab: "A/B preferences" });
  const questions = questionList(design.questions);
  const grid = (...parts) => el("div", { className: "grid" }, ...parts);

  const read = (folders) => {
    const lines = (text) => text.split("\n").filter((line) => line.trim());
    const named = folders.filter((name) => name !== THEMES);
    const chosen = Object.entries(systems.read()).flatMap(([name, on]) => (on ? [name] : []));
    return {
      ...design,
      ...mapped(words.read(), (name, text) => (LINES.includes(name) ? lines(text) : text)),
      ...numbers.read(),
      ...switches.read(),
      prolific: codes.read(),
      trial: trial.value,
      questions: questions.read(),
      systems: [...chosen, ...named.map((name) => ({ name, folder: name }))],
      themes: folders.includes(THEMES) ? THEMES : design.themes,
    };
  };
  const elements = [
    own ? [] : [el("h3", {}, "Systems"), grid(systems.elements)],
    el("h3", {}, "Trials"),
    grid(labelled("Kind", trial), numbers.elements),
    grid(switches.elements),
    el("h3", {}, "Questions"),
    questions.elements,
    el("h3", {}, "Wording and hypotheses"),
    words.elements,
    el("h3", {}, "Prolific, if you use it"),
    grid(codes.elements),
  ];
  return { elements: elements.flat(), read };
}

/** `create` is given the study's name, and a multipart body with its design and files. */
export function designForm({ designs, models }, create) {
  const name = el("input", { required: true, maxLength: 40, pattern: "[A-Za-z0-9][\\w\\-]*" });
  const start = select(STARTS);
  const file = el("input", { type: "file", accept: ".yaml,.yml,.json" });
  const folder = el("input", { type: "file", webkitdirectory: true });
  const fileField = labelled("The design, in YAML or JSON", file);
  const folderField = labelled(
    `A folder that holds a folder for each system, and for variations one called ${THEMES}`,
    folder,
  );
  const details = el("div");
  const problem = el("p", { className: "problem", role: "alert" });
  const submit = el("button", { className: "primary" }, "Create and open the study");
  let current;

  start.onchange = () => {
    const [own, byFile] = ["own", "file"].map((value) => start.value === value);
    current = byFile ? null : editor(designs[start.value], models, own);
    details.replaceChildren(...(current?.elements ?? []));
    Object.assign(file, { required: byFile });
    Object.assign(folder, { required: own, value: "" });
    fileField.hidden = !byFile;
    folderField.hidden = !own && !byFile;
  };
  start.onchange();

  const onsubmit = async (event) => {
    event.preventDefault();
    const body = new FormData();
    const folders = new Set();
    for (const upload of folder.files) {
      const parts = upload.webkitRelativePath.split("/").slice(1);
      if (parts.length !== 2 || parts.some((step) => /^(\.|__MACOSX)/.test(step))) continue;
      folders.add(parts[0]);
      body.append("files", upload, parts.join("/"));
    }
    const typed = current && JSON.stringify(current.read([...folders].sort()));
    body.append("design", typed ? new Blob([typed]) : file.files[0]);
    submit.disabled = true;
    problem.textContent = "";
    await create(name.value, body).catch((error) => {
      problem.textContent = error.message;
    });
    submit.disabled = false;
  };
  const first = [labelled("Name, for its link", name), labelled("Start from", start)];
  return el("form", { onsubmit }, first, fileField, folderField, details, problem, el("p", {}, submit));
}
