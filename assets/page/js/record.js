// Play a theme in from a MIDI keyboard, to a click.

import { $ } from "./dom.js";
import { beside, complain, Refusal } from "./messages.js";
import { piano } from "./piano.js";
import { player } from "./player.js";
import { ask } from "./server.js";
import { adopt } from "./themes.js";
import { counted } from "./words.js";

const [NOTE_OFF, NOTE_ON, CONTROL, SUSTAIN] = [0x80, 0x90, 0xb0, 64];
const MONITOR_LEVEL = 0.4;
const dialog = $("#record-dialog");
const [form, messages] = [$("form", dialog), $(".messages", dialog)];
/** Sounding keys by pitch: { voice, note, down }. */
const keys = new Map();
let [access, recording, pedal] = [null, null, null];

const secondsIn = (stamp) => Math.max((stamp - recording.zero) / 1000, 0);

function damp(pitch) {
  const { voice } = keys.get(pitch) ?? {};
  if (voice) piano.release(voice, piano.context.currentTime);
  keys.delete(pitch);
}

function strike(pitch, velocity, stamp) {
  lift(pitch, stamp);
  damp(pitch);
  const now = piano.context.currentTime;
  const voice = piano.ready && piano.strike({ pitch, velocity }, MONITOR_LEVEL, now);
  const note = recording && [secondsIn(stamp), 0, pitch, velocity];
  recording?.notes.push(note);
  keys.set(pitch, { voice, note, down: true });
}

function lift(pitch, stamp) {
  const key = keys.get(pitch);
  if (!key?.down) return;
  key.down = false;
  if (key.note && recording) key.note[1] = Math.max(secondsIn(stamp) - key.note[0], 0);
  if (pedal === null) damp(pitch);
}

function setPedal(down, stamp) {
  if (down) pedal ??= stamp;
  else if (pedal !== null) {
    recording?.pedals.push([secondsIn(pedal), secondsIn(stamp)]);
    pedal = null;
    for (const [pitch, key] of keys) if (!key.down) damp(pitch);
  }
}

function hear({ data: [status, first, second], timeStamp }) {
  const kind = status & 0xf0;
  if (kind === NOTE_ON && second) strike(first, second, timeStamp);
  else if (kind === NOTE_ON || kind === NOTE_OFF) lift(first, timeStamp);
  else if (kind === CONTROL && first === SUSTAIN) setPedal(second >= 64, timeStamp);
}

function connect() {
  const inputs = [...access.inputs.values()];
  for (const input of inputs) input.onmidimessage = dialog.open ? hear : null;
  const names = inputs.map(({ name }) => name).join(", ");
  $("#record-status").textContent = names ? `Listening to ${names}.` : "Plug in a MIDI keyboard.";
}

/** In 6/8 and its like the click falls on dotted beats. */
function start() {
  const [tempo, metre] = [form.tempo.valueAsNumber, form.metre.value];
  const [count, unit] = metre.split("/").map(Number);
  const beats = unit > 4 && count % 3 === 0 ? count / 3 : count;
  const beat = (count * 4 * 60) / (unit * tempo * beats);
  const { context } = piano;
  const begins = context.currentTime + 0.3;
  const zero = performance.now() + 1000 * (0.3 + (context.outputLatency ?? 0));
  let clicked = 0;
  const timer = setInterval(() => {
    for (; begins + clicked * beat < context.currentTime + 0.25; clicked++) {
      piano.click(begins + clicked * beat, clicked % beats === 0);
    }
    const now = Math.floor(secondsIn(performance.now()) / beat);
    const bar = Math.floor(now / beats);
    const place = `${bar ? `Bar ${bar}` : "Counting in"}, beat ${(now % beats) + 1}`;
    $("#record-count").textContent = `${place} · ${counted(recording.notes.length, "note")}`;
  }, 25);
  recording = { zero, timer, tempo, metre, notes: [], pedals: [] };
  $("[type=submit]", form).textContent = "Finish";
}

function finish() {
  const now = performance.now();
  setPedal(false, now);
  for (const pitch of [...keys.keys()]) lift(pitch, now);
  const played = recording;
  clearInterval(played?.timer);
  recording = null;
  $("#record-count").textContent = "";
  $("[type=submit]", form).textContent = "Record";
  return played;
}

const keep = beside(messages, async () => {
  const { notes, pedals, tempo, metre } = finish();
  if (!notes.length) throw new Refusal("no notes came from the keyboard");
  await adopt(await ask("performances", { body: { notes, pedals, tempo, metre } }));
  dialog.close();
});

form.onsubmit = (event) => {
  event.preventDefault();
  if (recording) keep();
  else if (form.reportValidity()) start();
};

dialog.onclose = () => {
  finish();
  if (access) connect();
};

$("#record").onclick = async () => {
  player.pause();
  dialog.showModal();
  access ??= await navigator.requestMIDIAccess?.().catch(() => null);
  $("[type=submit]", form).disabled = !access;
  if (!access) {
    return complain(
      messages,
      "this browser gives no access to MIDI; allow it, or use Chrome or Firefox",
    );
  }
  access.onstatechange = connect;
  connect();
};
