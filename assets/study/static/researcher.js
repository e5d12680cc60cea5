import { designForm } from "./design-form.js";
import { button, el, pause } from "./dom.js";
import { request } from "./http.js";

const POLL_SECONDS = 4;
const REPORT_SECONDS = 15;
const part = (id) => document.getElementById(id);

/** The key is kept in this page's memory, and nowhere else. */
let key = "";
let drawn = "";
/** The report on show: its study, whether it is the pilot's, and how current it is. */
let viewed = null;

const ask = (path, options) => request(`_researcher/${path}`, { secret: key, ...options });

async function reporting(action) {
  try {
    await action();
    part("problem").textContent = "";
  } catch (error) {
    part("problem").textContent = error.message;
  }
}

function action(label, work) {
  const control = button(label, async () => {
    control.disabled = true;
    await reporting(async () => {
      await work();
      await refresh();
    });
    control.disabled = false;
    if (part("problem").textContent) part("problem").scrollIntoView();
  });
  return control;
}

async function download(path, name) {
  const href = URL.createObjectURL(await (await ask(path)).blob());
  el("a", { href, download: name }).click();
  pause(60).then(() => URL.revokeObjectURL(href));
}

const version = (study) => [study.answers, study.under_way, study.withdrawn].join();

async function view(study, pilot) {
  const mine = { name: study.name, pilot, version: null, at: Number.POSITIVE_INFINITY };
  viewed = mine;
  let page;
  try {
    page = await (await ask(`studies/${study.name}/report.html${pilot ? "?pilot" : ""}`)).text();
  } finally {
    mine.at = Date.now(); // so that a live report which failed is asked for again
  }
  if (viewed !== mine) return;
  mine.version = version(study);
  part("viewing").textContent = `${pilot ? "Simulated pilot" : "Live results"}: ${study.name}`;
  part("viewer").querySelector("iframe").srcdoc = page;
  part("viewer").hidden = false;
}

function card(study) {
  const { name } = study;
  const [path, href] = [`studies/${name}`, new URL(name, location.href).href];
  const file = (suffix, query = "") => download(`${path}/${suffix}${query}`, `${name}-${suffix}`);
  const show = async (pilot) => {
    await view(study, pilot);
    part("viewer").scrollIntoView();
  };
  const erase = async () => {
    if (prompt(`This erases all its answers. To go on, type: ${name}`) !== name) return;
    await ask(path, { method: "DELETE" });
    if (viewed?.name === name) part("viewer").hidden = true;
  };
  const counts = ["finished", "under_way", "screened_out", "withdrawn"].map(
    (count) => `${study[count]} ${count.replace("_", " ")}`,
  );
  return el(
    "section",
    { className: "box", ariaLabel: name },
    el("h3", {}, `${name}: ${study.title}`),
    el("p", {}, el("strong", {}, study.open ? "Open. " : "Closed. "), `${counts.join(", ")}.`),
    el(
      "p",
      {},
      "Listeners' link: ",
      el("code", {}, href),
      " (",
      el("a", { href: `${href}?preview=${study.preview}`, target: "_blank" }, "try a preview"),
      `). About ${study.minutes} minutes. Delete it by the end of ${study.kept_until}.`,
    ),
    study.remarks.map((remark) => el("p", { className: "note" }, remark)),
    el(
      "div",
      { className: "actions" },
      action("Live results", () => show(false)),
      action("Export", () => file("report.zip")),
      action("Ethics pack", () => file("ethics.html")),
      action("Prolific IDs", () => file("prolific.csv")),
      action("Simulated pilot", async () => {
        if (!study.simulated) await ask(`${path}/pilot`, { method: "POST" });
        await show(true);
      }),
      action(study.open ? "Close" : "Open", () =>
        ask(`${path}/open`, { method: study.open ? "DELETE" : "PUT" }),
      ),
      action("Delete", erase),
    ),
  );
}

async function refresh() {
  const text = await (await ask("studies")).text();
  const { studies, building, failed } = JSON.parse(text);
  if (text !== drawn) {
    drawn = text;
    part("studies").replaceChildren(...studies.map(card));
    part("building").replaceChildren(
      ...building.map((name) =>
        el("p", { className: "banner" }, `Making the stimuli of ${name}. It can take minutes.`),
      ),
      ...Object.entries(failed).map(([name, cause]) =>
        el("p", { className: "problem" }, `${name} was not made. ${cause}`),
      ),
    );
  }
  const live = viewed && !viewed.pilot && studies.find(({ name }) => name === viewed.name);
  if (live && version(live) !== viewed.version && Date.now() - viewed.at > REPORT_SECONDS * 1000) {
    await view(live, false);
  }
  return studies;
}

async function create(name, body) {
  await ask(`studies/${encodeURIComponent(name)}`, { method: "POST", body });
  await refresh();
  part("new").open = false;
  scrollTo(0, 0);
}

async function poll() {
  for (let lost = false; ; await pause(POLL_SECONDS)) {
    try {
      await refresh();
      if (lost) part("problem").textContent = "";
      lost = false;
    } catch (error) {
      part("problem").textContent = `These figures are not current. ${error.message}`;
      lost = true;
    }
  }
}

part("entry").addEventListener("submit", (event) => {
  event.preventDefault();
  key = part("key").value.trim();
  reporting(async () => {
    part("new").open = (await refresh()).length === 0;
    const templates = await (await ask("templates")).json();
    if (part("entry").hidden) return;
    part("new").append(designForm(templates, create));
    part("entry").hidden = true;
    part("desk").hidden = false;
    poll();
  });
});
part("takes").onclick = () => reporting(() => download("take-ratings.csv", "take-ratings.csv"));
