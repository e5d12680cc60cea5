// Make a blind study of the starred takes.

import { $ } from "./dom.js";
import { beside, clear, tell } from "./messages.js";
import { ask } from "./server.js";
import { starredTakes, state } from "./state.js";

const dialog = $("#study-dialog");
const [form, messages, submit] = ["form", ".messages", "[type=submit]"].map((s) => $(s, dialog));

const open = beside(messages, async () => {
  tell(messages, "Preparing the recordings…");
  submit.disabled = true;
  const body = { ids: starredTakes().map(({ id }) => id), key: form.key.value };
  const { name, path } = await ask("studies", { body }).finally(() => {
    submit.disabled = false;
  });
  const link = new URL(path.slice(1), location.href);
  Object.assign($("#study-links a"), { href: link, textContent: link });
  $("#study-links code").textContent = `ritornello study report ${name} --out report`;
  $("#study-links").hidden = false;
  $("#study-key").hidden = submit.hidden = true;
  clear(messages);
});

/** On a shared host a study needs the researcher's key. At home it needs only the click. */
$("#study").onclick = () => {
  $("#study-links").hidden = true;
  $("#study-key").hidden = submit.hidden = state.setup.local;
  clear(messages);
  dialog.showModal();
  if (state.setup.local) open();
};
form.onsubmit = (event) => {
  event.preventDefault();
  open();
};
