// Make a blind study of the starred takes.

import { $, button } from "./dom.js";
import { beside, clear, tell } from "./messages.js";
import { ask, memory } from "./server.js";
import { starredTakes, state } from "./state.js";

const dialog = $("#study-dialog");
const [form, messages, submit] = ["form", ".messages", "[type=submit]"].map((s) => $(s, dialog));

const starredIds = () => starredTakes().map(({ id }) => id);

function showLinks({ name, path }) {
  const link = new URL(path.slice(1), location.href);
  Object.assign($("#study-links a"), { href: link, textContent: link });
  $("#study-links code").textContent = `ritornello study report ${name} --out report`;
  $("#study-links").hidden = false;
  $("#study-key").hidden = submit.hidden = true;
}

const open = beside(messages, async () => {
  tell(messages, "Preparing the recordings…");
  submit.disabled = true;
  const body = { ids: starredIds(), key: form.key.value };
  const study = await ask("studies", { body }).finally(() => {
    submit.disabled = false;
  });
  memory.set("study", { ...study, ids: body.ids });
  showLinks(study);
  clear(messages);
});

/** On a shared host a study needs the researcher's key. At home it needs only the click. */
function begin() {
  $("#study-links").hidden = true;
  $("#study-key").hidden = submit.hidden = state.setup.local;
  clear(messages);
  if (state.setup.local) open();
}

/** The same takes lead to the same study, or its listeners would be split between two. */
$("#study").onclick = () => {
  dialog.showModal();
  if (submit.disabled) return;
  const last = memory.get("study");
  if (last?.ids.join() !== starredIds().join()) return begin();
  showLinks(last);
  const another = button({ class: "link", onclick: begin }, "Start another");
  tell(messages, "These takes already have a study.", another);
};
form.onsubmit = (event) => {
  event.preventDefault();
  open();
};
