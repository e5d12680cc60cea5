// Files out and in: exports, saved workspaces, SoundFonts, and whatever is dropped on the page.

import { $, $$, button, element, pickFiles } from "./dom.js";
import { beside, clear, tell } from "./messages.js";
import { piano } from "./piano.js";
import { ask, download } from "./server.js";
import { batchOf, on, refresh, selectedCard, shownCards, starredTakes, state } from "./state.js";
import { addToLesson, relearn } from "./teach.js";
import { bring, bringAbc } from "./themes.js";
import { counted } from "./words.js";

const FORMATS = { mid: "MIDI", musicxml: "Score (MusicXML)", wav: "WAV", mp3: "MP3", ogg: "OGG" };
const top = $("#top-messages");

/** A menu's entry, which exports the cards that `chosen` gives when it is clicked. */
function entry(place, label, formats, chosen, zipName) {
  const onclick = beside(place, async () => {
    const ids = chosen().map(({ id }) => id);
    const name = ids.length * formats.length > 1 ? `${zipName}.zip` : undefined;
    if (formats.some((format) => ["wav", "mp3", "ogg"].includes(format))) tell(place, "Rendering…");
    await download("exports", { body: { ids, formats } }, name);
    clear(place);
  });
  return button({ onclick }, label);
}

function renderExports() {
  const [card, place] = [selectedCard(), $("#stage-messages")];
  if (!card?.facts) return;
  const entries = Object.entries(FORMATS).map(([format, name]) => {
    const label = format === "mp3" && card.facts.loops ? "MP3, which cannot loop" : name;
    return entry(place, label, [format], () => [card]);
  });
  $("#quick-midi").onclick = entries[0].onclick;
  if (card.kind === "take" && card.order?.command === "layers") {
    const set = (format) =>
      entry(
        place,
        `All layers: MIDI and ${FORMATS[format]}`,
        ["mid", format],
        () => batchOf(card),
        `${card.title} layers`,
      );
    entries.push(element("hr"), set("wav"), set("ogg"));
  }
  if (!$("#export-menu").matches(":popover-open")) $("#export-menu").replaceChildren(...entries);
}

$("#starred-menu").append(
  ...Object.entries(FORMATS).map(([format, name]) => {
    const [formats, label] =
      format === "mid" ? [["mid"], name] : [["mid", format], `MIDI and ${name}`];
    return entry($("#shelf-messages"), label, formats, starredTakes, "starred takes");
  }),
);

const openWorkspace = beside(top, async (file) => {
  if (!file) return;
  const before = shownCards().length;
  const lessons = await ask("file", { body: file });
  await refresh();
  const added = shownCards().length - before + lessons.length;
  tell(
    top,
    added
      ? `Opened ${file.name}: added ${counted(added, "item")}.`
      : `Everything in ${file.name} is already here.`,
  );
  for (const lesson of lessons) relearn(lesson);
});

const chooseFont = beside(top, async (file) => {
  if (!file) return;
  tell(top, `Loading ${file.name}…`);
  await ask("soundfont", { method: "PUT", query: { name: file.name }, body: file });
  await piano.load();
  tell(top, `Playing and exporting with ${piano.name}.`);
});

function receive(files) {
  if ($("#teach-dialog").open) return addToLesson(files);
  const isWorkspace = ({ name }) => /\.ritornello$/i.test(name);
  const isFont = ({ name }) => /\.sf[23]$/i.test(name);
  openWorkspace(files.find(isWorkspace));
  chooseFont(files.find(isFont));
  bring(files.filter((file) => !isWorkspace(file) && !isFont(file)));
}

$("#save-workspace").onclick = beside(top, () =>
  download("file", {}, `workspace ${new Date().toLocaleDateString("sv")}.ritornello`),
);
$("#open-workspace").onclick = async () => openWorkspace(...(await pickFiles()));
$("#choose-font").onclick = async () => chooseFont(...(await pickFiles({ accept: ".sf2,.sf3" })));
$("#forget-font").onclick = beside(top, async () => {
  await ask("soundfont", { method: "DELETE" });
  await piano.load();
});
$("#theme-file").onchange = ({ target }) => {
  receive([...target.files]);
  target.value = "";
};

document.ondragover = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = ({ relatedTarget }) => {
  if (!relatedTarget) document.body.classList.remove("dropping");
};
document.ondrop = (event) => {
  document.body.classList.remove("dropping");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  receive([...event.dataTransfer.files]);
};
document.addEventListener("paste", ({ target, clipboardData }) => {
  const text = clipboardData.getData("text");
  if (target.closest("input, textarea") || !/^K:/m.test(text)) return;
  beside($("#theme-messages"), bringAbc)(text);
});

on("select", renderExports);
on("cards", renderExports);
on("setup", () => {
  for (const part of $$("[data-local]")) part.hidden = !state.setup.local;
});
on("piano", () => {
  $("#forget-font").hidden = !piano.name;
  $("#forget-font").textContent = `Stop using ${piano.name}`;
});
