// The numbers' reasons are in crates/protocol/src/repair/loss.rs.
const TRIAL = 128;
const SINGLE_MEMORY = 600;
const RUN_MEMORY = 300;
const LONGEST_RUN = 16;
const LATE = 224;
const WEIGHT = 1 / 256;
const HIGH_LOSS = 0.01;
const OVERLOAD = 0.25;

/** Counts the datagrams that did not come, and says how many copies would have made up for them. */
export class LossMeter {
  #expected = 0;
  #share = 0;
  /** For each number of copies, for how many more datagrams it is wanted. */
  #wantedFor = [TRIAL, 0, 0, 0];

  count(serial: number): void {
    const run = (serial - this.#expected) & 255;
    if (run >= LATE) return;
    this.#expected = serial + 1;
    for (let left = Math.min(run, LONGEST_RUN); left > 0; left--) this.#share += (1 - this.#share) * WEIGHT;
    this.#share -= this.#share * WEIGHT;
    this.#wantedFor = this.#wantedFor.map((left, i) =>
      run > i ? (i ? RUN_MEMORY : SINGLE_MEMORY) : left - 1,
    );
  }

  /** In 256ths. */
  get loss(): number {
    return Math.floor(this.#share * 256);
  }

  get copies(): number {
    const forRuns = this.#wantedFor.filter((left) => left > 0).length;
    return this.#share >= OVERLOAD ? 1 : Math.max(forRuns, this.#share >= HIGH_LOSS ? 2 : 0);
  }
}
