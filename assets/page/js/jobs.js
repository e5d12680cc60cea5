// Ask for takes, and show them as they are written. One request runs at a time, and others follow.

import { $ } from "./dom.js";
import { queued, queuePlace } from "./queue.js";
import { added, discard, put, select, setMusic, state } from "./state.js";
import { counted, redoneBars } from "./words.js";

let [latest, stopper, waiting] = [Promise.resolve(), new AbortController(), 0];

function showProgress(text, share) {
  $("#job-status").textContent = text;
  $("#job-progress").value = share;
}

/** The first take comes on to the stage where its new music is about to begin. */
function arrivalOf({ order, source }) {
  const range = redoneBars(order);
  const bars = order.command === "continue" && state.cards.get(source)?.facts.bars;
  return { range, bar: range?.[0] ?? (bars ? bars - 1 : 0) };
}

/** The button that asked gives up the focus, so that Space now plays. A field keeps it. */
function turnToStage() {
  if (!document.activeElement.matches("input, select, textarea, dialog *, #roll")) {
    $("#screen").focus({ preventScroll: true });
  }
  $("#screen").scrollIntoView({ block: "nearest" });
}

/** Throws a refusal. */
export async function write(order, source) {
  const { signal } = stopper;
  waiting += 1;
  $("#job").hidden = false;
  const job = latest.then(() => signal.aborted || run({ order, source }, signal));
  latest = job.catch(() => {});
  try {
    await job;
  } finally {
    waiting -= 1;
    $("#job").hidden = !waiting;
  }
}

async function run(job, signal) {
  const before = state.selected;
  let slots = [];
  showProgress("Writing…", 0);
  try {
    for await (const message of queued("write", job, signal)) {
      if ("ahead" in message) showProgress(queuePlace(message.ahead), 0);
      if ("progress" in message) showProgress("Writing…", message.progress);
      if (message.slots) {
        slots = message.slots.map((slot) => ({ ...slot, kind: "take", order: job.order }));
        put(...slots);
        select(slots[0].id, arrivalOf(job));
        turnToStage();
      }
      if (message.view) setMusic(slots[message.slot].id, message.view);
      if (message.card) put(message.card);
    }
  } finally {
    const isWritten = ({ id }) => state.cards.get(id)?.facts;
    const written = slots.filter(isWritten);
    const lost = slots.filter((slot) => !isWritten(slot));
    if (lost.some(({ id }) => id === state.selected)) select(written[0]?.id ?? before);
    discard(lost);
    if (written.length) await added(`writing ${counted(written.length, "take")}`, written, before);
  }
}

/** Takes that are finished stay. Returns whether there was anything to stop. */
export function stop() {
  stopper.abort();
  stopper = new AbortController();
  return waiting > 0;
}

$("#stop").onclick = stop;
