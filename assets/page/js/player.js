// The one transport. Notes are put on the audio clock ahead of time, so loops have no gap and a
// busy page does not make them late.

import { clamp } from "./dom.js";
import { rank } from "./music.js";
import { piano } from "./piano.js";
import { emit } from "./state.js";

const AHEAD_SECONDS = 1.2;
const LEAD_SECONDS = 0.02;
const EPSILON = 1e-6;
const [LOUDNESS, LEVELLING] = [0.3, 0.42];
/** Layers share one level, so that a calm one stays quieter than a tense one. */
const LAYER_POWER = 1.2;

/** Starting to play pauses the app's other tabs. */
const tabs = new BroadcastChannel("ritornello-player");

class Player {
  music = null;
  playing = false;
  /** The first and last bar to repeat, if any. */
  loop = null;
  #layer = false;
  #level = 1;
  #resting = 0;
  /** Stretches that run without a jump: { music, seconds, time }. The last is being scheduled. */
  #runs = [];
  /** The audio clock's time up to which notes have been scheduled. */
  #scheduled = 0;
  #timer;

  get #now() {
    return piano.context.currentTime;
  }

  #runAt(time) {
    return this.#runs.findLast((run) => run.time <= time) ?? this.#runs[0];
  }

  /** The place at a time of the audio clock, in bars. */
  #placeAt(time) {
    const { music, seconds, time: begun } = this.#runAt(time);
    const elapsed = clamp(time - begun, 0, Math.max(this.#scheduled - begun, 0));
    return music.placeOf(music.tickAt(seconds + elapsed));
  }

  /** The place that is being heard, in bars. */
  get place() {
    if (!this.playing) return this.#resting;
    return this.#placeAt(this.#now - (piano.context.outputLatency ?? 0));
  }

  get tick() {
    return this.music ? Math.max(this.music.tickOf(this.place), this.music.opening) : 0;
  }

  /** Whether a layer is waiting for its barline. */
  get switching() {
    return this.playing && this.#runs.some((run) => run.cued && run.time > this.#now);
  }

  /** Change the music and keep the place, moved by `shift` bars. A layer waits for a barline. */
  load(music, { layer = false, atBarline = false, shift = 0, loop = this.loop } = {}) {
    if (!music) this.pause();
    let time = this.playing ? this.#now + LEAD_SECONDS : 0;
    let place = this.playing ? this.#placeAt(time) : this.#resting;
    const cued = this.playing && atBarline;
    if (cued) {
      const [from, next] = [music.tickOf(place), music.barline(Math.floor(place) + 1)];
      time += music.secondsAt(next) - music.secondsAt(from);
      place = Math.floor(place) + 1;
      this.#schedule(time);
    }
    [this.loop, this.#layer] = [loop, layer];
    this.#take(music);
    this.#go(place + shift, time, cued);
  }

  /** More of the same take has been written. What is already scheduled plays on. */
  extend(music) {
    if (this.playing) {
      const seconds = music.secondsAt(music.tickOf(this.#placeAt(this.#scheduled)));
      this.#runs.push({ music, seconds, time: this.#scheduled });
    }
    this.#take(music);
  }

  /** Takes are levelled, though not all the way, so that they can be compared. */
  #take(music) {
    this.music = music;
    if (music) this.#level = LOUDNESS / (this.#layer ? LAYER_POWER : music.power) ** LEVELLING;
  }

  setLoop(loop) {
    const time = this.playing ? this.#now + LEAD_SECONDS : 0;
    const place = this.playing ? this.#placeAt(time) : this.#resting;
    this.loop = loop;
    this.#go(place, time);
  }

  seek(place) {
    this.#go(place, this.playing ? this.#now + LEAD_SECONDS : 0);
  }

  play() {
    if (this.playing || !this.music || !piano.ready) return;
    this.playing = true;
    tabs.postMessage("playing");
    this.#runs = [];
    this.#timer = setInterval(() => this.#pump(), 100);
    this.seek(this.#resting);
  }

  pause() {
    if (!this.playing) return;
    this.#resting = this.place;
    this.playing = false;
    clearInterval(this.#timer);
    piano.silence(this.#now);
    emit("transport");
  }

  toggle() {
    if (this.playing) this.pause();
    else this.play();
  }

  /** A place outside the music or the loop means its start. A loop from bar 1 has the pickup. */
  #go(wanted, time, cued = false) {
    const { music, loop } = this;
    this.#resting = wanted;
    if (music) {
      const [first, last] = loop ?? [1, music.bars];
      const start = first > 1 ? first : music.placeOf(music.opening);
      const wrapped = this.playing && loop ? first : start;
      this.#resting = wanted < start ? start : wanted >= last + 1 ? wrapped : wanted;
    }
    if (this.playing) {
      const seconds = music.secondsAt(music.tickOf(this.#resting));
      piano.silence(time);
      this.#runs = [...this.#runs.filter((run) => run.time < time), { music, seconds, time, cued }];
      this.#scheduled = time;
      for (const strike of cued ? [] : music.strikes) {
        if (strike.start < seconds - EPSILON && strike.end > seconds + 0.05) {
          this.#strike(strike, time, seconds - strike.start);
        }
      }
      this.#pump();
    }
    emit("transport");
  }

  /** The seconds at which the music has to stop, turn back, or wait for more to be written. */
  get #limit() {
    const { music, loop } = this;
    const end = loop ? music.barline(loop[1] + 1) : Math.min(music.end, music.lastRelease);
    return music.secondsAt(music.whole ? end : Math.min(music.ready, loop ? end : Infinity));
  }

  #strike(strike, time, into = 0) {
    const end = this.loop ? Math.min(strike.end, this.#limit) : strike.end;
    piano.strike(strike, this.#level, time, time + end - strike.start - into, into);
  }

  #pump() {
    const now = this.#now;
    this.#runs = this.#runs.slice(this.#runs.indexOf(this.#runAt(now - 1)));
    if (
      this.#scheduled < now &&
      this.music.whole &&
      !this.loop &&
      this.#cursor >= this.#limit - EPSILON
    ) {
      this.pause();
      return this.seek(0);
    }
    if (this.#scheduled < now) {
      // It ran out of written music, or the tab was asleep.
      this.#runs.push({ music: this.music, seconds: this.#cursor, time: now + LEAD_SECONDS });
      this.#scheduled = now + LEAD_SECONDS;
    }
    this.#schedule(now + AHEAD_SECONDS);
  }

  get #cursor() {
    const { seconds, time } = this.#runs.at(-1);
    return seconds + this.#scheduled - time;
  }

  #schedule(horizon) {
    const { music, loop } = this;
    while (this.#scheduled < horizon - EPSILON) {
      const [from, limit] = [this.#cursor, this.#limit];
      if (from >= limit - EPSILON) {
        if (!loop || music.ready < music.barline(loop[1] + 1)) return;
        const seconds = music.secondsAt(music.barline(loop[0]));
        if (seconds >= limit - EPSILON) return;
        this.#runs.push({ music, seconds, time: this.#scheduled });
        continue;
      }
      const until = Math.min(limit, from + horizon - this.#scheduled);
      const indices = [from, until].map((at) => rank(music.strikes, at - EPSILON, (s) => s.start));
      for (const strike of music.strikes.slice(...indices)) {
        this.#strike(strike, this.#scheduled + strike.start - from);
      }
      this.#scheduled += until - from;
    }
  }
}

export const player = new Player();
tabs.onmessage = () => player.pause();
