// A piece as the server describes it, with its clock. Times are ticks unless they say otherwise.

export const QUARTER = 480;

/** How many of the sorted items lie at or before the value. */
export function rank(items, value, measure = (item) => item) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (measure(items[middle]) <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class Music {
  #spans = [];
  #strikes;

  constructor(view) {
    Object.assign(this, view);
    this.behind = view.behind && new Music(view.behind);
    this.end = this.barlines.at(-1);
    this.bars = this.barlines.length - 1 - this.firstBar;
    this.whole = this.ready >= this.end;
    for (const [tick, tempo] of this.tempos) {
      const seconds = this.#spans.length ? this.secondsAt(tick) : 0;
      this.#spans.push({ tick, seconds, rate: 60 / (tempo * QUARTER) });
    }
    Object.assign(this, { low: 127, high: 0, longest: 0, lastRelease: 0 });
    for (const [onset, length, pitch] of this.notes) {
      this.low = Math.min(this.low, pitch);
      this.high = Math.max(this.high, pitch);
      this.longest = Math.max(this.longest, length);
      this.lastRelease = Math.max(this.lastRelease, onset + length);
    }
  }

  secondsAt(tick) {
    const span = this.#spans[Math.max(rank(this.#spans, tick, (each) => each.tick) - 1, 0)];
    return span.seconds + (tick - span.tick) * span.rate;
  }

  tickAt(seconds) {
    const span = this.#spans[Math.max(rank(this.#spans, seconds, (each) => each.seconds) - 1, 0)];
    return span.tick + (seconds - span.seconds) / span.rate;
  }

  /** The tick at which a bar begins. Bar 1 follows the pickup. */
  barline(bar) {
    return this.barlines[Math.min(Math.max(bar - 1 + this.firstBar, 0), this.barlines.length - 1)];
  }

  barAt(tick) {
    return Math.min(Math.max(rank(this.barlines, tick + 0.01), 1) - this.firstBar, this.bars);
  }

  /** A tick as a bar and a share of it, such as 3.5, which means the same in any metre. */
  placeOf(tick) {
    const bar = this.barAt(tick);
    return bar + (tick - this.barline(bar)) / (this.barline(bar + 1) - this.barline(bar));
  }

  tickOf(place) {
    const bar = Math.floor(place);
    return this.barline(bar) + (place - bar) * (this.barline(bar + 1) - this.barline(bar));
  }

  /** Where playing begins: silence before the first note is skipped, but not within bar 1. */
  get opening() {
    return Math.min(this.notes[0][0], this.barline(1));
  }

  /** The notes that lie at least partly between two ticks. */
  between(start, stop) {
    const [first, last] = [start - this.longest, stop].map((t) => rank(this.notes, t, (n) => n[0]));
    return this.notes.slice(first, last).filter(([onset, length]) => onset + length >= start);
  }

  /** Each note in seconds, sounding until its key and the pedal are up or it is struck again. */
  get strikes() {
    if (!this.#strikes) {
      const latest = new Map();
      this.#strikes = this.notes.map(([onset, length, pitch, velocity]) => {
        const pedal = this.pedals[rank(this.pedals, onset + length - 1, ([down]) => down) - 1];
        const end = this.secondsAt(Math.max(onset + length, pedal?.[1] ?? 0));
        const strike = { start: this.secondsAt(onset), end, pitch, velocity };
        const earlier = latest.get(pitch);
        if (earlier) earlier.end = Math.min(earlier.end, strike.start);
        latest.set(pitch, strike);
        return strike;
      });
    }
    return this.#strikes;
  }

  /** Its mean power: that of one note a second at full velocity is 1. */
  get power() {
    const energy = this.notes.reduce((sum, note) => sum + (note[3] / 127) ** 4, 0);
    return energy / Math.max(this.secondsAt(this.lastRelease) - this.secondsAt(this.opening), 1);
  }
}
