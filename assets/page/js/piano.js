// A sampler on Web Audio. The server cuts its notes from the SoundFont that exports use.

import { call } from "./server.js";
import { emit } from "./state.js";

const SAMPLE_RATE = 32_000;
const DAMPING_SECONDS = 0.045;
const ROOM_SECONDS = 1.6;
const ROOM_LEVEL = 0.22;

/** Noise that dies away and grows duller, as a room's echo does. */
function room(context) {
  const frames = ROOM_SECONDS * context.sampleRate;
  const buffer = context.createBuffer(2, frames, context.sampleRate);
  for (const channel of [0, 1].map((index) => buffer.getChannelData(index))) {
    let smooth = 0;
    for (let frame = 600; frame < frames; frame++) {
      smooth += (Math.random() * 2 - 1 - smooth) * (0.5 - (0.4 * frame) / frames);
      channel[frame] = smooth * Math.exp((-6 * frame) / frames);
    }
  }
  return new ConvolverNode(context, { buffer });
}

class Piano {
  ready = false;
  /** The SoundFont's, if the user has chosen one. */
  name = null;
  #context;
  #voices = new Set();
  #volume = 1;

  async load() {
    const response = await call("piano");
    const { name, samples } = JSON.parse(response.headers.get("x-samples"));
    const decoder = new OfflineAudioContext(2, 1, SAMPLE_RATE);
    const buffer = await decoder.decodeAudioData(await response.arrayBuffer());
    Object.assign(this, { name, samples, buffer, ready: true });
    emit("piano");
  }

  /** Made at the first use, since a browser lets it start only after a click or a key. */
  get context() {
    if (!this.#context) {
      const context = new AudioContext();
      const limiter = new DynamicsCompressorNode(context, { threshold: -4, knee: 2, ratio: 20 });
      this.input = new GainNode(context);
      this.output = new GainNode(context, { gain: this.#volume });
      this.input.connect(limiter).connect(this.output).connect(context.destination);
      const echo = new GainNode(context, { gain: ROOM_LEVEL });
      this.input.connect(room(context)).connect(echo).connect(limiter);
      this.#context = context;
    }
    if (this.#context.state === "suspended") this.#context.resume();
    return this.#context;
  }

  set volume(share) {
    this.#volume = share ** 2;
    this.output?.gain.setTargetAtTime(this.#volume, this.#context.currentTime, 0.02);
  }

  /** Times are the context's. `into` is for a note that was struck that long before `start`. */
  strike({ pitch, velocity }, level, start, end = Infinity, into = 0) {
    const distance = ([key, layer]) => 128 * Math.abs(key - pitch) + Math.abs(layer - velocity);
    const [key, layer, offset, seconds] = this.samples.reduce((best, sample) =>
      distance(sample) < distance(best) ? sample : best,
    );
    const playbackRate = 2 ** ((pitch - key) / 12);
    const skipped = Math.min(into * playbackRate, seconds);
    const source = new AudioBufferSourceNode(this.context, { buffer: this.buffer, playbackRate });
    const peak = level * (velocity / layer) ** 2;
    const envelope = new GainNode(this.context, { gain: into ? 0 : peak });
    if (into) envelope.gain.setTargetAtTime(peak, start, 0.01);
    source.connect(envelope).connect(this.input);
    source.start(start, offset + skipped, seconds - skipped);
    const voice = { source, envelope, start, end: Infinity };
    this.#voices.add(voice);
    source.onended = () => {
      this.#voices.delete(voice);
      envelope.disconnect();
    };
    if (end < Infinity) this.release(voice, end);
    return voice;
  }

  release(voice, time) {
    if (time >= voice.end) return;
    voice.end = time;
    voice.envelope.gain.setTargetAtTime(0, time, DAMPING_SECONDS);
    voice.source.stop(time + 7 * DAMPING_SECONDS);
  }

  /** Damp what sounds at this time, and call off what would follow. */
  silence(time) {
    for (const voice of this.#voices) {
      if (voice.start < time - 1e-4) this.release(voice, time);
      else {
        voice.end = 0;
        voice.source.stop();
      }
    }
  }

  click(time, strong) {
    const tone = new OscillatorNode(this.context, { frequency: strong ? 1760 : 1175 });
    const envelope = new GainNode(this.context, { gain: 0.3 });
    envelope.gain.setTargetAtTime(0, time, 0.012);
    tone.connect(envelope).connect(this.output);
    tone.start(time);
    tone.stop(time + 0.1);
  }
}

export const piano = new Piano();
