// Teach it a style from the user's pieces.

import { $, element, iconButton, pickFiles } from "./dom.js";
import { beside, Refusal, tell } from "./messages.js";
import { queued, queuePlace } from "./queue.js";
import { ask } from "./server.js";
import { desk, set, settings } from "./settings.js";
import { on, refresh, state } from "./state.js";
import { upload } from "./themes.js";
import { percent } from "./words.js";

const dialog = $("#teach-dialog");
const [form, messages, status] = [$("form", dialog), $(".messages", dialog), $("#lesson-status")];
let [files, stopper] = [[], null];

function row(text, label, onclick) {
  return element("li", {}, element("span", {}, text), iconButton("close", label, onclick));
}

export function addToLesson(more) {
  files = [...files, ...more];
  const leaveOut = (file) => () => {
    files = files.filter((other) => other !== file);
    addToLesson([]);
  };
  $("#lesson").replaceChildren(
    ...files.map((f) => row(f.name, `Leave out ${f.name}`, leaveOut(f))),
  );
}

function showProgress(text, share = 0) {
  $("#learning").hidden = status.hidden = !text;
  $("[type=submit]", form).disabled = Boolean(text);
  if (share) $("#learning progress").value = share;
  else $("#learning progress").removeAttribute("value");
  status.textContent = text;
}

const learn = beside(messages, async () => {
  const name = $("[name=name]", form).value.trim();
  if (!files.length) throw new Refusal("add some pieces first");
  stopper = new AbortController();
  showProgress(`Learning ${name}: reading…`);
  try {
    const pieces = [];
    for (const file of files) pieces.push((await upload(file, { hidden: true })).id);
    for await (const { ahead, progress = 0 } of queued("learn", { name, pieces }, stopper.signal)) {
      const done = progress ? percent(progress) : "finding the nearest style…";
      showProgress(ahead >= 0 ? queuePlace(ahead) : `Learning ${name}: ${done}`, progress);
    }
  } catch (error) {
    if (!dialog.open) dialog.showModal();
    throw error;
  } finally {
    showProgress("");
  }
  if (stopper.signal.aborted) return;
  files = [];
  addToLesson([]);
  await refresh();
  if (desk.command !== "layers") set({ style: name });
  tell(dialog.open ? messages : $("#top-messages"), `Learned ${name}. It is now among the styles.`);
});

const forget = beside(messages, async (name) => {
  if (!confirm(`Forget the style ${name}, and the pieces that it learned from?`)) return;
  await ask("styles", { method: "DELETE", query: { name } });
  if (settings().style === name) set({ style: desk.command === "compose" ? "sad" : undefined });
  await refresh();
});

form.onsubmit = (event) => {
  event.preventDefault();
  learn();
};
$("#lesson-files").onclick = async () => addToLesson(await pickFiles({ multiple: true }));
$("#learning button").onclick = () => stopper.abort();
status.onclick = () => dialog.showModal();
on("teach", () => dialog.showModal());
on("setup", () => {
  const own = (name) => row(`Your style ${name}`, `Forget ${name}`, () => forget(name));
  $("#own-styles").replaceChildren(...state.setup.ownStyles.map(own));
});
