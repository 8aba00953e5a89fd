import type { Daemon } from "../../tests/support/daemon";
import { type Step, say, shell, text, update } from "../../tests/support/script";
import type { Actor } from "../actor";

/** With the daemon's own, a turn is about 250 events. */
const ROUNDS_IN_A_TURN = 35;

export const LAST_WORDS = "That was the last of it.";

/** No two neighbours are chunks of one kind, so the daemon merges none. */
function round(id: string): Step[] {
  const toolCallId = `call-${id}`;
  const output = [{ type: "content", content: text(`test cart_${id} ... ok\n`.repeat(5)) }];
  return [
    update("agent_thought_chunk", { content: text(`Case ${id} may round twice.`) }),
    say(`Case **${id}** goes through \`total()\`:\n\n- once for each line\n- once for the cart\n`),
    update("tool_call", { toolCallId, status: "pending", ...shell(`cargo test cart_${id}`) }),
    update("tool_call_update", { toolCallId, status: "in_progress" }),
    update("tool_call_update", { toolCallId, status: "completed", content: output }),
    update("plan", { entries: [{ content: `Check case ${id}`, priority: "medium", status: "completed" }] }),
    update("usage_update", { used: 31_000, size: 200_000 }),
  ];
}

/** Runs turns in a new session until its log holds `size` events. */
export async function sessionOf(size: number, daemon: Daemon, actor: Actor) {
  const id = await daemon.session();
  let events = 0;
  let after = 0;
  async function count() {
    for (;;) {
      const page: { seq: number }[] = (await daemon.get(`/sessions/${id}/events?limit=1000&after=${after}`))
        .events;
      const last = page.at(-1);
      if (!last) return;
      events += page.length;
      after = last.seq;
    }
  }

  for (let turn = 1; events < size; turn++) {
    const steps = Array.from({ length: ROUNDS_IN_A_TURN }, (_, n) => round(`${turn}_${n}`)).flat();
    await actor.play(id, `Check batch ${turn}`, steps);
    await count();
  }
  await actor.play(id, "Is there more?", [say(LAST_WORDS)]);
  await count();
  return { id, events };
}
