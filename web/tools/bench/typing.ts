import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "@playwright/test";
import type { Phone } from "../../tests/support/phone";
import { type Step, say } from "../../tests/support/script";
import type { Actor } from "../actor";

export const CPU_SLOWDOWN = 4;
export const CHUNKS_A_SECOND = 50;
const KEY_GAP_MS = 100;
const TYPED = "Then run the whole suite again and tell me which cases still fail. ".repeat(3);
const PARAGRAPH = `## Rounding

Each line is rounded in \`total()\` **before** the sum, so a cart of many small lines drifts by a cent.

- Sum in whole cents
- Round once, at the end

\`\`\`ts
const total = round(lines.reduce((sum, line) => sum + line.cents, 0));
\`\`\`

`;

/** A word at a time, for far longer than the typing takes. */
const longAnswer = () =>
  PARAGRAPH.repeat(200)
    .split(/(?<= )/)
    .flatMap((word): Step[] => [say(word), ["sleep", 1 / CHUNKS_A_SECOND]]);

/** Runs in the page. The lists that it gives go on filling, in milliseconds. */
function record() {
  const keyToPaint: number[] = [];
  const longTasks: number[] = [];
  addEventListener("keydown", ({ timeStamp }) => {
    // A message posted from a frame's callback arrives once that frame is painted.
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => keyToPaint.push(performance.now() - timeStamp);
    requestAnimationFrame(() => port2.postMessage(null));
  });
  new PerformanceObserver((list) => {
    longTasks.push(...list.getEntries().map(({ duration }) => duration));
  }).observe({ type: "longtask" });
  return { keyToPaint, longTasks };
}

async function type({ page, field }: Phone) {
  await field.clear();
  const devTools = await page.context().newCDPSession(page);
  await devTools.send("Emulation.setCPUThrottlingRate", { rate: CPU_SLOWDOWN });
  const recording = await page.evaluateHandle(record);
  // A person's next key doesn't wait for the page.
  const presses: Promise<unknown>[] = [];
  for (const key of TYPED) {
    presses.push(devTools.send("Input.dispatchKeyEvent", { type: "keyDown", key, text: key }));
    presses.push(devTools.send("Input.dispatchKeyEvent", { type: "keyUp", key }));
    await sleep(KEY_GAP_MS);
  }
  await Promise.all(presses);
  const recorded = await recording.jsonValue();
  await devTools.detach();
  await expect(field).toHaveValue(TYPED);
  return recorded;
}

/** Typing at rest is the floor that this computer and browser set. */
export async function timeTyping(phone: Phone, actor: Actor, session: string) {
  await phone.open(`/sessions/${session}`);
  const atRest = await type(phone);

  await phone.page.reload();
  await actor.begin(session, "Explain the rounding", longAnswer());
  await expect(phone.messages.last()).toContainText("Round once");
  const streaming = await type(phone);
  await expect(phone.status, "the answer must outlast the typing").toHaveText("Running");
  return { atRest, streaming };
}
