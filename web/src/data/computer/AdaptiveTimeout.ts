const MIN_MS = 750;
const MAX_MS = 15_000;
const ROUND_TRIPS = 3;
const DECAY = 0.85;

/** A timeout that adapts to measured round trips, so that a slow network isn't mistaken for a dead one. */
export class AdaptiveTimeout {
  ms = MIN_MS;

  /** Starts timing a round trip. Call the returned function when the response arrives. */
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
