/** How many ticks of values are kept for interpolation. A power of two. */
export const HISTORY = 32;

/** The present and recent values of every part's lanes, in flat arrays. A part owns a run of them. */
export class History {
  capacity = 0;
  /** Value, step and scale × 2 + fell, for each lane. */
  state = new Int32Array(0);
  /** A row of numbers for each recent tick, so that a frame writes to one stretch of memory. */
  rows = new Float64Array(0);
  #used = 0;
  /** The starts of free runs, by length. */
  #free: number[][] = [];

  /** Where a tick's row starts. */
  row(tick: number): number {
    return (tick & (HISTORY - 1)) * this.capacity;
  }

  allocate(count: number): number {
    const reused = this.#free[count]?.pop();
    if (reused !== undefined) return reused;
    this.#used += count;
    if (this.#used > this.capacity) this.#grow(this.#used * 2 + 64);
    return this.#used - count;
  }

  release(first: number, count: number): void {
    this.#free[count] ??= [];
    this.#free[count].push(first);
  }

  #grow(capacity: number): void {
    const { state, rows } = this;
    this.state = new Int32Array(capacity * 3);
    this.state.set(state);
    this.rows = new Float64Array(capacity * HISTORY);
    for (let tick = 0; tick < HISTORY; tick++) {
      this.rows.set(rows.subarray(this.row(tick), this.row(tick) + this.capacity), tick * capacity);
    }
    this.capacity = capacity;
  }
}
