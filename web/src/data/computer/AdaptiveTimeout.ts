const LEAST_MS = 750;
const MOST_MS = 15_000;
const ROUND_TRIPS = 3;
const FADING = 0.85;

/** How long an answer may take before it counts as lost. It is learned, so a slow link isn't taken for a dead one. */
export class Patience {
  ms = LEAST_MS;

  /** Starts timing a round trip, and gives the function that ends it. */
  time() {
    const start = performance.now();
    return () => this.set(Math.max(ROUND_TRIPS * (performance.now() - start), FADING * this.ms));
  }

  ranOut() {
    this.set(2 * this.ms);
  }

  reset() {
    this.ms = LEAST_MS;
  }

  private set(ms: number) {
    this.ms = Math.min(Math.max(ms, LEAST_MS), MOST_MS);
  }
}
