export interface Quality {
  /** The most pixels drawn for each CSS pixel, along each side. */
  readonly density: number;
  readonly antialias: boolean;
  /** The frames a second below which it is given up for the next. */
  readonly needs: number;
}

// 24 is below a display held to 30 Hz to save power, which is no reason to blur the picture.
const BEST: Quality = { density: 2, antialias: true, needs: 24 };
const FALLBACKS: readonly Quality[] = [
  { density: 1.25, antialias: true, needs: 24 },
  { density: 1, antialias: false, needs: 12 },
  { density: 0.7, antialias: false, needs: 0 },
];

/** Steps the quality down after each second in which most frames were slow. One long pause does not count. */
export class Governor {
  quality = BEST;
  #steps = 0;
  #seconds = 0;
  #frames = 0;
  #slow = 0;

  /** Notes how long a frame took, and says whether `quality` changed. */
  observe(delta: number): boolean {
    this.#seconds += delta;
    this.#frames++;
    if (delta * this.quality.needs > 1) this.#slow++;
    if (this.#seconds < 1) return false;
    const lower = this.#slow * 2 > this.#frames ? FALLBACKS[this.#steps++] : undefined;
    this.#seconds = this.#frames = this.#slow = 0;
    if (lower) this.quality = lower;
    return lower !== undefined;
  }
}
