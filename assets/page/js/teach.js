// Teach it a style from the user's pieces.

import { $, element, iconButton, pickFiles } from "./dom.js";
import { beside, Refusal, tell } from "./messages.js";
import { queued, queuePlace } from "./queue.js";
import { ask } from "./server.js";
import { desk, set, withoutStyle } from "./settings.js";
import { on, refresh, state } from "./state.js";
import { upload } from "./themes.js";
import { clock, percent } from "./words.js";

const dialog = $("#teach-dialog");
const [form, messages, status] = [$("form", dialog), $(".messages", dialog), $("#lesson-status")];
let [files, stopper, latest] = [[], null, Promise.resolve()];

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

/** `gather` gives the ids of its pieces. Returns whether it was learned, and not stopped. */
async function run(name, gather) {
  stopper = new AbortController();
  const [{ signal }, begun] = [stopper, Date.now()];
  let [doing, share] = ["reading", 0];
  // Nothing is reported while the nearest style is sought, so a clock shows that work goes on.
  const show = () => {
    const done = share ? percent(share) : `${doing}… ${clock((Date.now() - begun) / 1000)}`;
    showProgress(`Learning ${name}: ${done}`, share);
  };
  const timer = setInterval(show, 1000);
  show();
  try {
    const pieces = await gather(signal);
    if (signal.aborted) return false;
    for await (const { ahead, progress = share } of queued("learn", { name, pieces }, signal)) {
      doing = ahead >= 0 ? queuePlace(ahead).toLowerCase() : "finding the nearest style";
      share = progress;
      show();
    }
  } catch (error) {
    if (!dialog.open) dialog.showModal();
    throw error;
  } finally {
    clearInterval(timer);
    showProgress("");
  }
  if (signal.aborted) return false;
  await refresh();
  tell(dialog.open ? messages : $("#top-messages"), `Learned ${name}. It is now among the styles.`);
  return true;
}

/** Lessons take turns. */
function inTurn(name, gather) {
  const lesson = latest.then(() => run(name, gather));
  latest = lesson.catch(() => {});
  return lesson;
}

/** A style from a saved workspace, whose pieces are on the server already. */
export const relearn = beside(messages, ({ name, pieces }) => inTurn(name, () => pieces));

const learn = beside(messages, async () => {
  const [name, given] = [$("[name=name]", form).value.trim(), files];
  if (!given.length) throw new Refusal("add some pieces first");
  const learned = await inTurn(name, async (signal) => {
    const pieces = [];
    for (const file of given) {
      if (!signal.aborted) pieces.push((await upload(file, { hidden: true })).id);
    }
    return pieces;
  });
  if (!learned) return;
  files = files.filter((file) => !given.includes(file));
  addToLesson([]);
  if (desk.command !== "layers") set({ style: name, path: undefined });
});

const forget = beside(messages, async (name) => {
  if (!confirm(`Forget the style ${name}, and the pieces that it learned from?`)) return;
  await ask("styles", { method: "DELETE", query: { name } });
  withoutStyle(name);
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
