import type { Event, Transcript } from "../../src/api/types";
import { fold, type Item, prepend } from "../../src/data/session/fold";
import { until } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { ask, type Step, script, text, update } from "../support/script";

const TURNS = 3;
const PAUSES_PER_TURN = 3;

/** Whole numbers below `bound`, from a Lehmer generator. */
function seeded(seed: number) {
  let state = seed * 7_919;
  return (bound: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % bound;
  };
}

function randomStep(random: (bound: number) => number, turn: number): Step {
  const pick = <T>(...choices: T[]) => choices[random(choices.length)] as T;
  const word = () => `w${random(1_000)} `;
  const chunk = () => ({ content: text(word()), messageId: pick(undefined, undefined, "m") });
  const call = (toolCallId: string) => ({
    toolCallId,
    title: pick(undefined, null, word()),
    status: pick(undefined, null, "in_progress", "completed"),
    rawInput: pick(undefined, { [word()]: 1 }),
    _meta: pick(undefined, { other: word() }, { terminal_output_delta: { data: word() } }),
  });
  return pick(
    update("agent_message_chunk", chunk()),
    update("agent_message_chunk", chunk()),
    update("agent_thought_chunk", chunk()),
    update("tool_call", call(pick("in every turn", `a${turn}`, `b${turn}`))),
    update("tool_call_update", call(pick(`a${turn}`, `b${turn}`, `a${turn - 1}`))),
    update("plan", { entries: [{ content: word(), status: "pending" }] }),
    update("usage_update", { used: 1, size: 2 }),
  );
}

/** Less what a reader can't see. */
const visible = (items: Item[]) => items.map((item) => ({ ...item, seq: 0, announced: true }));

for (const seed of [1, 2, 3, 4, 5]) {
  test(`pages and the events after them fold as the whole log does (seed ${seed})`, async ({ daemon }) => {
    const random = seeded(seed);
    const steps = (turn: number) => Array.from({ length: random(15) }, () => randomStep(random, turn));
    const session = await daemon.session();
    const page = (query = ""): Promise<Transcript> =>
      daemon.get(`/sessions/${session}/transcript?limit=${1 + random(8)}${query}`);

    // The agent pauses at each approval, and a reader opens the session there.
    const openings: Transcript[] = [];
    for (let turn = 0; turn < TURNS; turn++) {
      const parts = Array.from({ length: PAUSES_PER_TURN }, () => [...steps(turn), ask({ title: "Pause" })]);
      await daemon.prompt(session, script("Random", ...parts.flat(), ...steps(turn)));
      for (const _ of parts) {
        await daemon.nextApproval();
        openings.push(await page());
        await daemon.allowNext();
      }
    }
    const ends = (events: Event[]) => events.filter(({ type }) => type === "turn_ended").length;
    await until("the last turn's end", async () => ends(await daemon.events(session)) === TURNS);

    const log = await daemon.events(session);
    for (const opening of openings) {
      const later = log.filter(({ seq }) => seq > opening.seq);
      let items = fold(fold([], opening.events), later);
      for (let { before } = opening; before != null; ) {
        const earlier = await page(`&before=${before}`);
        items = prepend(earlier.events, items);
        before = earlier.before;
      }
      expect(visible(items)).toEqual(visible(fold([], log)));
    }
  });
}
