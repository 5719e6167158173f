import { toggle } from "../shell/settings.ts";

/** A sound that slides from one pitch to another as it dies away. Noise is filtered around the pitch. */
type Note = readonly [
  wave: OscillatorType | "noise",
  fromHertz: number,
  toHertz: number,
  seconds: number,
  volume: number,
  delay?: number,
];

const chime = (wave: OscillatorType, gap: number, ...pitches: number[]): Note[] =>
  pitches.map((pitch, index) => [wave, pitch, pitch, gap * 2.5, 0.25, index * gap]);

const EFFECTS = {
  swing: [["noise", 500, 2600, 0.22, 0.8]],
  hit: [
    ["noise", 1800, 300, 0.12, 0.9],
    ["square", 170, 60, 0.14, 0.25],
  ],
  fall: [
    ["sawtooth", 260, 50, 0.6, 0.22],
    ["noise", 220, 80, 0.3, 1, 0.45],
  ],
  draw: [["sawtooth", 55, 120, 0.8, 0.08]],
  loose: [
    ["triangle", 420, 140, 0.2, 0.5],
    ["noise", 3500, 1200, 0.25, 0.4],
  ],
  knock: [["triangle", 220, 70, 0.1, 0.5]],
  door: [["noise", 140, 320, 0.45, 0.9]],
  jump: [["sine", 260, 620, 0.16, 0.3]],
  alarm: chime("square", 0.09, 587, 831),
  reward: chime("triangle", 0.07, 659, 880, 1319),
  fanfare: chime("triangle", 0.14, 392, 523, 659, 784, 1047),
} satisfies Record<string, Note[]>;

export type Effect = keyof typeof EFFECTS;

/** A loop. Notes are semitones above the A at 110 Hz. Each bar plays `melody` over the next of `roots`. */
export interface Tune {
  readonly beatSeconds: number;
  readonly roots: readonly number[];
  readonly melody: readonly (number | null)[];
}

/** Music is handed to the audio thread this many seconds early, so slow frames do not make it stumble. */
const LOOK_AHEAD = 0.5;
/** An effect is silent from this distance. */
const EARSHOT = 20;

export const mute = toggle("mute", "Mute", false);

/** Music and effects, made from oscillators and noise. */
export class Sound {
  /** Adds drums to the music. */
  tense = false;
  readonly #audio = new AudioContext();
  readonly #master = new GainNode(this.#audio);
  readonly #noise = this.#audio.createBuffer(1, this.#audio.sampleRate, this.#audio.sampleRate);
  readonly #tune: Tune;
  #beat = 0;
  #beatAt = 0;

  constructor(tune: Tune) {
    this.#tune = tune;
    this.#noise.copyToChannel(
      new Float32Array(this.#noise.length).map(() => Math.random() * 2 - 1),
      0,
    );
    this.#master.connect(this.#audio.destination);
    // A browser keeps a page silent until it is touched.
    for (const type of ["pointerup", "keydown"]) addEventListener(type, () => void this.#audio.resume());
    addEventListener("keydown", ({ code, repeat }) => code === "KeyM" && !repeat && mute.flip());
  }

  play(effect: Effect, distance = 0): void {
    for (const note of EFFECTS[effect]) this.#sound(note, this.#audio.currentTime, 1 - distance / EARSHOT);
  }

  /** Keeps the music going. Call it each frame. */
  advance(): void {
    const { beatSeconds, roots, melody } = this.#tune;
    const now = this.#audio.currentTime;
    this.#master.gain.value = mute.on ? 0 : 0.45;
    for (
      this.#beatAt = Math.max(this.#beatAt, now);
      this.#beatAt < now + LOOK_AHEAD;
      this.#beatAt += beatSeconds
    ) {
      const beat = this.#beat++;
      const root = roots[Math.floor(beat / melody.length) % roots.length] ?? 0;
      const lead = melody[beat % melody.length] ?? null;
      const notes: Note[] = [];
      if (beat % 4 === 0) notes.push(["triangle", hertz(root), hertz(root), beatSeconds * 4, 0.22]);
      if (lead !== null)
        notes.push(["triangle", hertz(root + lead), hertz(root + lead), beatSeconds * 2, 0.1]);
      if (this.tense) notes.push(beat % 2 ? ["noise", 6000, 5000, 0.05, 0.12] : ["sine", 130, 40, 0.16, 0.4]);
      for (const note of notes) this.#sound(note, this.#beatAt, 1);
    }
  }

  #sound([wave, from, to, seconds, volume, delay = 0]: Note, at: number, loudness: number): void {
    if (mute.on || loudness <= 0 || this.#audio.state !== "running") return;
    const [start, end] = [at + delay, at + delay + seconds];
    const envelope = new GainNode(this.#audio, { gain: 0 });
    envelope.gain.setValueAtTime(0, start).linearRampToValueAtTime(volume * loudness, start + 0.01);
    envelope.gain.exponentialRampToValueAtTime(0.001, end);
    const voice =
      wave === "noise"
        ? new BiquadFilterNode(this.#audio, { type: "bandpass" })
        : new OscillatorNode(this.#audio, { type: wave });
    const source =
      voice instanceof OscillatorNode
        ? voice
        : new AudioBufferSourceNode(this.#audio, { buffer: this.#noise });
    if (source !== voice) source.connect(voice);
    voice.frequency.setValueAtTime(from, start).exponentialRampToValueAtTime(to, end);
    voice.connect(envelope).connect(this.#master);
    source.start(start);
    source.stop(end);
  }
}

function hertz(semitones: number): number {
  return 110 * 2 ** (semitones / 12);
}
