import type { Session } from "../api/types";
import { forgetCached, recall, remember } from "../computer/cache";
import type { Item } from "../transcript/fold";

const SESSIONS_KEPT = 20;
const ITEMS_KEPT = 100;

type Kept = { session: Session; items: Item[] };

export const recallTranscript = (device: string, id: string) => recall<Kept>(device, `session/${id}`);

/** Keeps the end of a transcript, and drops that of the session least recently open. */
export async function rememberTranscript(device: string, { session, items }: Kept) {
  await remember(device, `session/${session.id}`, { session, items: items.slice(-ITEMS_KEPT) });
  const earlier = (await recall<string[]>(device, "opened")) ?? [];
  if (earlier[0] === session.id) return;
  const opened = [...new Set([session.id, ...earlier])];
  await remember(device, "opened", opened.slice(0, SESSIONS_KEPT));
  for (const id of opened.slice(SESSIONS_KEPT)) await forgetCached(device, `session/${id}`);
}
