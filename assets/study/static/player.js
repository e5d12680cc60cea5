import { button, el } from "./dom.js";

const SLACK_SECONDS = 0.25;
let sounding = null;

/** One sound, with no way to seek. It knows which spans of it have really been played. */
export class Player {
  constructor({ label, seconds, required }, earlier, onChange) {
    Object.assign(this, { label, seconds, required, earlier });
    this.audio = el("audio");
    this.button = button("Loading", () => this.toggle(), "play");
    this.button.disabled = true;
    this.bar = el("progress", { max: seconds, value: 0, ariaLabel: `${label}: played` });
    this.note = el("span", { className: "note" });
    const name = el("strong", {}, label);
    const parts = [this.button, name, this.note, this.bar, this.audio];
    this.element = el("div", { className: "player" }, parts);
    for (const event of ["canplay", "play", "pause", "timeupdate"]) {
      this.audio.addEventListener(event, () => this.draw());
    }
    this.audio.addEventListener("pause", onChange);
    this.audio.addEventListener("ratechange", () => {
      if (this.audio.playbackRate !== 1) this.audio.playbackRate = 1;
    });
    this.audio.addEventListener("error", () => {
      this.note.textContent = "This browser cannot play it";
    });
  }

  load(blob) {
    this.audio.src = URL.createObjectURL(blob);
    this.button.disabled = false;
    this.draw();
  }

  toggle() {
    if (!this.audio.paused) return this.audio.pause();
    sounding?.pause();
    sounding = this.audio;
    this.audio.play().catch(() => this.draw());
  }

  /** Ordered spans that do not overlap, including those from before a reload. */
  get spans() {
    const { played } = this.audio;
    const now = Array.from({ length: played.length }, (_, i) => [played.start(i), played.end(i)]);
    const merged = [];
    for (const [start, stop] of [...this.earlier, ...now].sort((a, b) => a[0] - b[0])) {
      const last = merged.at(-1);
      if (last && start <= last[1]) last[1] = Math.max(last[1], stop);
      else merged.push([start, stop]);
    }
    return merged;
  }

  get heard() {
    const within = (time) => Math.min(time, this.seconds);
    const total = this.spans.reduce((sum, [start, stop]) => sum + within(stop) - within(start), 0);
    return total >= this.seconds - SLACK_SECONDS;
  }

  draw() {
    const action = this.audio.paused ? "Play" : "Pause";
    this.button.textContent = action;
    this.button.ariaLabel = `${action} ${this.label}`;
    this.bar.value = this.audio.currentTime;
    const left = Math.max(0, Math.round(this.seconds - this.audio.currentTime));
    this.note.textContent = this.heard && this.audio.paused ? "Heard \u2713" : `${left} s`;
  }

  close() {
    this.audio.pause();
    URL.revokeObjectURL(this.audio.src);
  }
}
