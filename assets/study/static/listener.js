import { button, el, pause } from "./dom.js";
import { Refusal, request } from "./http.js";
import { memory } from "./memory.js";
import { Player } from "./player.js";
import { answersIn, drawScreen } from "./screen.js";

const RETRY_SECONDS = 3;
const TIMEOUT_MS = 60_000;
const [header, main, footer] = ["top", "screen", "bottom"].map((id) => document.getElementById(id));
const name = location.pathname.split("/").at(-1);
const query = new URLSearchParams(location.search);

let study;
let token = location.hash.slice(1);
let players = [];
/** The token of a run that was begun in this browser, and is not over. */
let begun;
/** The last theme that was loaded, which the trials after it offer again. */
let theme = null;
let lastStep = 0;

/** What has been entered on the current screen, and whether it is waiting to be saved. */
const draft = () => memory(`ritornello-study-draft-${token}`);
const randomToken = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");

function show(form, { top = [], bottom = [], keep = [] } = {}) {
  for (const player of players) player.close();
  players = keep;
  header.replaceChildren(...top);
  main.replaceChildren(form);
  footer.replaceChildren(...bottom);
  scrollTo(0, 0);
  form.querySelector("h1").focus({ preventScroll: true });
  return form;
}

function tell(form, message) {
  const line = form.querySelector(".problem");
  if (line.textContent === message) return;
  line.textContent = message;
  if (message) line.scrollIntoView({ block: "nearest" });
}

function notice(title, ...text) {
  return show(drawScreen({ title, text, ticks: [], questions: [] }));
}

/** Ask until the server answers or refuses, saying `trouble` on the form meanwhile. */
async function persist(form, trouble, path, options = {}, read = "json") {
  for (let troubled = false; form.isConnected; troubled = true) {
    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const result = await (await request(path, { secret: token, signal, ...options }))[read]();
      if (troubled) tell(form, "");
      return result;
    } catch (error) {
      if (error instanceof Refusal) throw error;
      const cause = error.name === "Error" ? error.message : "The server cannot be reached.";
      tell(form, `${trouble} ${cause} We keep trying, so please leave this page open.`);
      await pause(RETRY_SECONDS);
    }
  }
  return new Promise(() => {}); // the listener has moved to another screen
}

/** Do something with the form locked. A refusal is shown, and unlocks it. */
async function locked(form, action) {
  const lock = (disabled) => {
    for (const part of form.querySelectorAll(".answers, .actions button")) part.disabled = disabled;
  };
  tell(form, "");
  lock(true);
  try {
    await action();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    tell(form, error.message);
    lock(false);
  }
}

function useToken(value) {
  token = value;
  history.replaceState(null, "", `${location.pathname}${location.search}${value && `#${value}`}`);
}

function showInformation() {
  useToken("");
  const open = study.open || query.has("preview");
  show(drawScreen(study.screens[open ? "information" : "closed"], { onSubmit: showConsent }));
}

function showConsent() {
  const screen = study.screens.consent;
  const body = { ticked: screen.ticks, preview: query.get("preview") || null };
  for (const [field, parameter] of Object.entries(study.parameters)) {
    const value = query.get(parameter)?.trim();
    body[field] = value && !value.startsWith("{{") ? value : null; // a placeholder, not filled in
  }
  const enrol = async () => {
    useToken(token || randomToken());
    begun.write(token);
    const options = { method: "POST", body };
    showRun(await persist(form, "The study has not started.", `${name}/listeners`, options));
  };
  const onOther = () => show(drawScreen(study.screens.declined));
  const form = show(drawScreen(screen, { onSubmit: () => locked(form, enrol), onOther }));
}

function showWithdrawal(run) {
  const withdraw = async () => {
    await persist(form, "Your answers are not erased yet.", "run/state", { method: "DELETE" });
    draft().erase();
    begun.erase();
    useToken("");
    show(drawScreen(study.screens.withdrawn));
  };
  const actions = { onSubmit: () => locked(form, withdraw), onOther: () => showRun(run) };
  const form = show(drawScreen(study.screens.withdraw, actions));
}

function frame(run) {
  const place = run.trial && !run.over ? `${run.trial} of ${run.trials}` : "";
  const value = run.over ? run.steps : run.step;
  const top = [
    el("span", {}, study.title),
    el("span", {}, place),
    el("progress", { max: run.steps, value, ariaLabel: "Your progress" }),
  ];
  if (run.preview) top.push(el("p", { className: "banner" }, "Preview: nothing here is counted."));
  const link = el("a", { href: location.href, target: "_blank" }, "Your private link");
  const bottom = [
    el("span", {}, link, run.over ? " lets you withdraw later." : " brings you back here."),
    button("Withdraw", () => showWithdrawal(run), "quiet"),
  ];
  return { top, bottom };
}

async function loadSound(form, run, player, place) {
  const isTheme = player.label === "Theme";
  try {
    const path = `run/sounds/${run.step}/${place}`;
    const blob =
      (isTheme && theme) || (await persist(form, "The sound has not loaded.", path, {}, "blob"));
    if (!form.isConnected) return;
    if (isTheme) theme = blob;
    player.load(blob);
  } catch (refusal) {
    tell(form, refusal.message);
  }
}

function showRun(run) {
  useToken(run.token);
  const { screen, step } = run;
  // Steps that were answered in another tab may have led to another theme.
  if (!run.trial || step > lastStep + 1) theme = null;
  lastStep = step;
  const kept = draft().read()?.step === step ? draft().read() : { given: {}, played: [] };
  if (run.over) {
    draft().erase();
    // On a shared computer, the next person must not be able to withdraw this one.
    if (!query.get(study.parameters.prolific_pid)) begun.erase();
    return show(drawScreen(screen), frame(run));
  }
  begun.write(token);

  let sending = false;
  const reply = () => ({
    step,
    given: answersIn(form, screen.questions),
    played: own.map((player) => player.spans),
  });
  const remember = () => sending || !form.isConnected || draft().write(reply());
  const send = async (body) => {
    sending = true;
    draft().write({ ...body, sent: true });
    try {
      const trouble = "Your answer is not saved yet, but it is kept here.";
      showRun(await persist(form, trouble, "run/answers", { method: "POST", body }));
    } catch (error) {
      sending = false;
      draft().write(body);
      throw error;
    }
  };
  const onSubmit = () => {
    const unheard = own.find((player) => player.required && !player.heard && !run.preview);
    if (unheard) return tell(form, `Please play this to its end first: ${unheard.label}`);
    const body = reply();
    locked(form, () => send(body));
  };

  const own = screen.players.map((spec, i) => new Player(spec, kept.played[i] ?? [], remember));
  const elements = own.map((player) => player.element);
  const form = drawScreen(screen, { players: elements, given: kept.given, onSubmit });
  form.addEventListener("input", remember);
  show(form, { ...frame(run), keep: own });
  for (const [place, player] of own.entries()) loadSound(form, run, player, place);
  if (kept.sent) locked(form, () => send({ step, given: kept.given, played: kept.played }));
}

async function start() {
  const form = notice("One moment");
  const trouble = "The study has not loaded.";
  study = await persist(form, trouble, `${name}/opening`, { secret: "" });
  document.title = study.title;
  const person = query.get(study.parameters.prolific_pid) ?? "";
  begun = memory(`ritornello-study-${study.id}-${query.has("preview")}-${person}`);

  const linked = /^[0-9a-f]{32}$/.test(token);
  token = linked ? token : (begun.read() ?? "");
  const run = token && (await persist(form, trouble, "run/state").catch(() => null));
  if (!run) {
    showInformation();
    if (linked) tell(main, "No answers are stored under the link that you used.");
  } else if (linked || person) showRun(run);
  else {
    const actions = { onSubmit: () => showRun(run), onOther: showInformation };
    show(drawScreen(study.screens.resume, actions));
  }
}

addEventListener("hashchange", () => location.reload());
start().catch((error) => notice("This study cannot open", error.message));
