import type { Session } from "../../api/types";
import type { Computer } from "../computer/Computer";
import { deleteCached, readCache, writeCache } from "../computer/cache";
import type { ConversationSource } from "./Conversation";
import { deletedSessions } from "./deleted";
import type { Item } from "./fold";

const SESSIONS_KEPT = 20;
const ITEMS_KEPT = 100;

type CachedTranscript = { session: Session; items: Item[] };

/** The source for a session on a paired computer. It caches the end of the transcript for use offline. */
export const cachedSource = ({ http, device, overview }: Computer, id: string): ConversationSource => ({
  http,
  handshake: (api) => api.daemon(),
  async readCache() {
    const cached = await readCache<CachedTranscript>(device, `session/${id}`);
    const listed = overview.sessions.peek()?.find((session) => session.id === id);
    return { session: listed ?? cached?.session, items: cached?.items };
  },
  writeCache(session, items) {
    if (!deletedSessions.peek().has(id)) cacheTranscript(device, { session, items });
  },
});

/** Caches the end of a transcript, and evicts the sessions that were least recently open. */
async function cacheTranscript(device: string, { session, items }: CachedTranscript) {
  await writeCache(device, `session/${session.id}`, { session, items: items.slice(-ITEMS_KEPT) });
  const earlier = (await readCache<string[]>(device, "opened")) ?? [];
  if (earlier[0] === session.id) return;
  const opened = [...new Set([session.id, ...earlier])];
  await writeCache(device, "opened", opened.slice(0, SESSIONS_KEPT));
  for (const id of opened.slice(SESSIONS_KEPT)) await deleteCached(device, `session/${id}`);
}
