import { computed, effect, signal } from "@preact/signals";
import { isApiError } from "../../api/http";
import { routes } from "../../api/routes";
import type { Approval, NewPrompt, WidgetInfo, WidgetProvider } from "../../api/types";
import { needsAPerson } from "../../data/computer/needsAPerson";
import type { Host } from "../../data/host";
import { Conversation } from "../../data/session/Conversation";
import { moveComments } from "../../data/session/comments";
import { randomId } from "../../data/session/drafts";
import { isDue } from "../../data/session/isDue";
import { loadJson } from "../../data/storage";
import { forgetSettledAnswers } from "../../data/unsentAnswers";
import { http, token } from "./access";
import { shown } from "./page";
import { retryUntilAnswered, setupError } from "./retry";
import { models, permissionMode, provider } from "./settings";
import { keyOf, storedSignal } from "./storedSignal";

const api = routes(http);

export const info = signal<WidgetInfo | null>(null);
/** The id of the turn whose changes are shown in a sheet. */
export const reviewedTurn = signal<string | null>(null);

/** The panel's own id for the conversation, and the daemon's session id once it is known, or until then the last one. */
const ids = storedSignal<{ client: string; session?: string; previous?: string }>("conversation", {
  client: randomId(),
});
// Save the id at once. Otherwise two tabs that wait for the same consent would each start a session.
if (loadJson(keyOf("conversation")) === null) startConversation();
const clientId = computed(() => ids.value.client);
const sessionId = computed(() => (token.value ? ids.value.session : undefined));
const approvals = signal<Approval[]>([]);

export const conversation = computed(() => {
  if (!sessionId.value) return null;
  return new Conversation(sessionId.value, {
    http,
    handshake: readInfo,
    async onRefresh(api) {
      approvals.value = (await api.approvals()).approvals.filter(needsAPerson);
      forgetSettledAnswers(http, approvals.peek());
    },
  });
});

export const session = computed(() => conversation.value?.session.value ?? null);
export const waiting = computed(() => approvals.value.filter(({ session }) => session === sessionId.value));

export const activity = computed(() => {
  if (waiting.value.length) return "waiting";
  const working = session.value?.status === "running" || session.value?.queue.some(isDue);
  return working ? "working" : "none";
});

const streamDown = computed(() => conversation.value?.connection.disconnected.value ?? false);
const disconnected = computed(() => streamDown.value || setupError.value === "unreachable");

export const panelHost: Host = {
  http,
  disconnected,
  online: computed(() => !disconnected.value),
  agentName: (id) => info.value?.providers.find(({ agent }) => agent === id)?.name ?? id,
  refreshApprovals: async () => conversation.peek()?.refresh(),
  panel: {
    showChanges(turn) {
      reviewedTurn.value = turn;
    },
  },
};

export async function readInfo() {
  info.value = await api.widget();
  return info.value;
}

export function startConversation() {
  const { session, previous } = ids.peek();
  ids.value = { client: randomId(), previous: session ?? previous };
}

/** Streams the conversation's events, even while the panel is hidden, to keep the launcher's dot current. */
export function followConversation() {
  effect(() => {
    // The session was deleted or belongs to an earlier token, so start a new one.
    if (conversation.value?.missing.value) return startConversation();
    return conversation.value?.connection.open();
  });
}

/** Starts the agent when the panel opens, so that the first prompt needn't wait for it. */
export function keepAgentWarm() {
  effect(() => {
    if (!token.value || !shown.value || streamDown.value) return;
    const [client, chosen] = [clientId.value, provider.value];
    return retryUntilAnswered(async () => {
      if (await wasHandedOver((await readInfo()).providers)) return;
      // The daemon refuses to switch providers during a turn. The next prompt makes the switch instead.
      await openSession(client, chosen).catch((error) => {
        if (!isApiError(error, "conflict")) throw error;
      });
    });
  });
}

/** Whether the session was handed over to an agent that isn't a provider. A reload must not switch it back. */
async function wasHandedOver(providers: WidgetProvider[]) {
  const id = sessionId.peek();
  if (!id) return false;
  try {
    const current = await api.session(id);
    return providers.every(({ agent }) => agent !== current.agent);
  } catch (error) {
    if (!isApiError(error, "not_found")) throw error;
    return false;
  }
}

/** The agent has already got an earlier version of the prompt. */
export class EditedTooLate extends Error {}

/** Applies the chosen provider and model to the session, and then sends the prompt. */
export async function sendPrompt(
  prompt: Pick<NewPrompt, "id" | "text" | "context" | "notBefore" | "replaces">,
) {
  const id = await openSession(clientId.peek(), provider.peek(), models.peek()[provider.peek()]);
  setupError.value = null;
  await api.prompt(id, { ...prompt, permissionMode: permissionMode.peek() }, "queue").catch((error) => {
    throw prompt.replaces?.length && isApiError(error, "conflict") ? new EditedTooLate() : error;
  });
}

async function openSession(client: string, chosen: WidgetProvider["id"], model?: string) {
  const { id } = await api.widgetSession(client, chosen, model);
  if (client !== clientId.peek()) return id;
  // Review comments that were not sent go on to the next conversation, as the draft does.
  const { previous } = ids.peek();
  if (previous) moveComments(previous, id);
  ids.value = { client, session: id };
  return id;
}
