import type { Reporter, Suite } from "@playwright/test/reporter";

/** Names each skipped test with its reason. Where `CI` is set, a skipped test fails the run. */
export default class SkipReporter implements Reporter {
  private suite?: Suite;

  onBegin(_config: unknown, suite: Suite) {
    this.suite = suite;
  }

  async onEnd() {
    const skipped = this.suite?.allTests().filter((test) => test.expectedStatus === "skipped") ?? [];
    if (!skipped.length) return undefined;

    console.log(`\nSkipped tests: ${skipped.length}`);
    for (const test of skipped) {
      const reason = test.annotations.find(({ type }) => type === "skip" || type === "fixme")?.description;
      console.log(`  ${test.titlePath().filter(Boolean).join(" › ")}: ${reason ?? "no reason was given"}`);
    }
    if (!process.env.CI) return undefined;
    console.log("In CI, a skipped test is a failure.");
    return { status: "failed" as const };
  }
}
