import { button, el } from "./dom.js";

const MAX_COMMENT = 5000;
const PROLIFIC = "https://app.prolific.com/submissions/complete?cc=";

function options({ name, optional }, values, given) {
  return values.map((value) => {
    const checked = value === given;
    const input = el("input", { type: "radio", name, value, checked, required: !optional });
    return el("label", {}, input, el("span", {}, String(value)));
  });
}

function field(question, given) {
  const { name, kind, optional, low, high } = question;
  const text = question.text + (optional ? " (optional)" : "");
  if (kind === "scale" || kind === "choice") {
    const points = Array.from({ length: question.points }, (_, index) => index + 1);
    const choices = options(question, kind === "scale" ? points : question.options, given);
    const ends = [`1 = ${low}`, `${question.points} = ${high}`].map((end) => el("span", {}, end));
    return el(
      "fieldset",
      { className: "question" },
      el("legend", {}, text),
      el("div", { className: kind }, choices),
      kind === "scale" && el("div", { className: "ends" }, ends),
    );
  }
  const shared = { name, value: given ?? "", required: !optional };
  const input =
    kind === "text"
      ? el("textarea", { ...shared, rows: 3, maxLength: MAX_COMMENT })
      : el("input", { type: "number", min: question.least, max: question.most, ...shared });
  return el("label", { className: "question" }, el("span", {}, text), input);
}

function completion(code) {
  const link = { href: PROLIFIC + encodeURIComponent(code), target: "_blank", rel: "noopener" };
  return el(
    "div",
    { className: "box" },
    el("p", {}, "Your completion code is ", el("code", {}, code)),
    el("a", { ...link, className: "button primary" }, "Return to Prolific"),
  );
}

/** A screen as a form. `onSubmit` is called once every required question has an answer. */
export function drawScreen(screen, { players = [], given = {}, onSubmit, onOther } = {}) {
  const ticks = screen.ticks.map((text) =>
    el("label", { className: "tick" }, el("input", { type: "checkbox", required: true }), text),
  );
  const known = new Map(Object.entries(given));
  const form = el(
    "form",
    { autocomplete: "off" },
    el("h1", { tabIndex: -1 }, screen.title),
    screen.text.map((paragraph) => el("p", {}, paragraph)),
    players.length > 0 && el("div", { className: "players" }, players),
    el(
      "fieldset",
      { className: "answers" },
      ticks,
      // Fields are named by their place, since a name such as "action" would hide the form's own.
      screen.questions.map((q, index) => field({ ...q, name: `q${index}` }, known.get(q.name))),
    ),
    screen.code && completion(screen.code),
    el("p", { className: "problem", role: "alert" }),
    el(
      "div",
      { className: "actions" },
      screen.button && el("button", { className: "primary" }, screen.button),
      screen.other_button && button(screen.other_button, onOther),
    ),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit?.();
  });
  return form;
}

export function answersIn(form, questions) {
  const data = new FormData(form);
  const pairs = questions.map(({ name, kind }, index) => {
    const value = (data.get(`q${index}`) ?? "").trim();
    return [name, value && (kind === "scale" || kind === "number") ? Number(value) : value];
  });
  return Object.fromEntries(pairs.filter(([, value]) => value !== ""));
}
