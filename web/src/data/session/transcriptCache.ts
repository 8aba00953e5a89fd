import type { Session } from "../../api/types";
import type { Computer } from "../computer/Computer";
import { forgetCached, recall, remember } from "../computer/cache";
import type { Source } from "./Conversation";
import { deletedSessions } from "./deleted";
import type { Item } from "./fold";

const SESSIONS_KEPT = 20;
const ITEMS_KEPT = 100;

type Kept = { session: Session; items: Item[] };

/** A session on a paired computer, whose end is kept for when that can't be reached. */
export const keptSource = ({ http, device, overview }: Computer, id: string): Source => ({
  http,
  greet: (api) => api.daemon(),
  async recall() {
    const kept = await recall<Kept>(device, `session/${id}`);
    const listed = overview.sessions.peek()?.find((session) => session.id === id);
    return { session: listed ?? kept?.session, items: kept?.items };
  },
  remember(session, items) {
    if (!deletedSessions.peek().has(id)) rememberTranscript(device, { session, items });
  },
});

/** Keeps the end of a transcript, and drops that of the session least recently open. */
async function rememberTranscript(device: string, { session, items }: Kept) {
  await remember(device, `session/${session.id}`, { session, items: items.slice(-ITEMS_KEPT) });
  const earlier = (await recall<string[]>(device, "opened")) ?? [];
  if (earlier[0] === session.id) return;
  const opened = [...new Set([session.id, ...earlier])];
  await remember(device, "opened", opened.slice(0, SESSIONS_KEPT));
  for (const id of opened.slice(SESSIONS_KEPT)) await forgetCached(device, `session/${id}`);
}
