const MIN_MS = 750;
const MAX_MS = 15_000;
const ROUND_TRIPS = 3;
const DECAY = 0.85;

/** How long an answer may take before it counts as lost. It is learned, so a slow link isn't taken for a dead one. */
export class AdaptiveTimeout {
  ms = MIN_MS;

  /** Starts timing a round trip, and gives the function that ends it. */
  startTiming() {
    const start = performance.now();
    return () => this.set(Math.max(ROUND_TRIPS * (performance.now() - start), DECAY * this.ms));
  }

  backOff() {
    this.set(2 * this.ms);
  }

  reset() {
    this.ms = MIN_MS;
  }

  private set(ms: number) {
    this.ms = Math.min(Math.max(ms, MIN_MS), MAX_MS);
  }
}
