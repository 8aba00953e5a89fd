import { test } from "../../tests/support/fixtures";
import { Actor } from "../actor";
import { sessionOf } from "./history";
import { timeOpening } from "./opening";
import { CHUNKS_A_SECOND, CPU_SLOWDOWN, timeTyping } from "./typing";

const OPENINGS = 15;
const TARGET_RATIO = 1.5;
const TARGET_P95_MS = 100;

const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? 0;
const ms = (value: number) => `${value.toFixed(0)} ms`;
const verdict = (met: boolean) => (met ? "met" : "MISSED");

test("opening a long session, and typing in it", async ({ browser, daemon, phone }) => {
  const actor = new Actor(daemon, { script: "Script" });
  const short = { ...(await sessionOf(1_000, daemon, actor)), times: [] as number[] };
  const long = { ...(await sessionOf(100_000, daemon, actor)), times: [] as number[] };

  // In turns, so that both meet the same noise.
  for (let round = 0; round < OPENINGS; round++) {
    for (const { id, times } of [short, long]) times.push(await timeOpening(browser, daemon, id));
  }
  const ratio = percentile(long.times, 0.5) / percentile(short.times, 0.5);
  console.log(`From loading the page to the last screen, median of ${OPENINGS}`);
  for (const { events, times } of [short, long]) {
    console.log(`  ${events.toLocaleString("en")} events: ${ms(percentile(times, 0.5))}`);
  }
  console.log(`  ratio: ${ratio.toFixed(2)} (at most ${TARGET_RATIO}: ${verdict(ratio <= TARGET_RATIO)})`);

  const { atRest, streaming } = await timeTyping(phone, actor, long.id);
  console.log(`From key to paint, ${streaming.keyToPaint.length} keys, with the CPU ${CPU_SLOWDOWN}x slower`);
  const cases = { "at rest": atRest, [`under ${CHUNKS_A_SECOND} chunks a second`]: streaming };
  for (const [name, { keyToPaint, longTasks }] of Object.entries(cases)) {
    const [p50, p95, max] = [0.5, 0.95, 1].map((share) => ms(percentile(keyToPaint, share)));
    const tasks = `${longTasks.length} tasks over 50 ms, the longest ${ms(percentile(longTasks, 1))}`;
    console.log(`  ${name}: p50 ${p50}, p95 ${p95}, max ${max}; ${tasks}`);
  }
  const smooth = percentile(streaming.keyToPaint, 0.95) <= TARGET_P95_MS;
  console.log(`  p95 at most ${ms(TARGET_P95_MS)}: ${verdict(smooth)}`);
});
