import { signal } from "@preact/signals";
import { ApiError } from "../../api/http";
import type { Attachment, Delivery } from "../../api/types";
import type { Computer } from "../computer/Computer";
import { currentComputer, findComputer } from "../computer/computers";
import { keysUnder, loadJson, save } from "../storage";

const RETRY_MS = 2_000;

type Prompt = {
  id: string;
  text: string;
  delivery: Delivery;
  attachments?: Attachment[];
  notBefore?: string;
};

export type UnsentPrompt = Prompt & {
  device: string;
  session: string;
  order: number;
  /** True if the prompt couldn't be sent at once. It is false during the first attempt on a live connection. */
  delayed: boolean;
  /** The daemon's error, if it refused. The session's later prompts wait until this one is retried or discarded. */
  refusal?: { code: string; message: string };
};

const inOrder = (list: UnsentPrompt[]) => list.toSorted((a, b) => a.order - b.order);

// Each prompt has its own storage key, so that two tabs can't overwrite each other's prompts.
const read = (id: string) => loadJson<UnsentPrompt>(`outbox.${id}`);

/** Prompts that no daemon has confirmed yet, oldest first. */
export const outbox = signal(inOrder(keysUnder("outbox.").flatMap((id) => read(id) ?? [])));

addEventListener("storage", ({ key }) => {
  const id = key?.match(/\.outbox\.(.+)$/)?.[1];
  if (id) show(id, read(id) ?? undefined);
});

function show(id: string, unsent?: UnsentPrompt) {
  const others = outbox.peek().filter((other) => other.id !== id);
  outbox.value = unsent ? inOrder([...others, unsent]) : others;
}

function store(id: string, unsent?: UnsentPrompt) {
  save(`outbox.${id}`, unsent ? JSON.stringify(unsent) : null);
  show(id, unsent);
}

function amend(id: string, change: Partial<UnsentPrompt>) {
  const unsent = outbox.peek().find((other) => other.id === id);
  if (unsent) store(id, { ...unsent, ...change });
  return unsent;
}

export const outboxOf = (session: string) => outbox.value.filter((unsent) => unsent.session === session);

/** Adds a prompt to the outbox, where it stays until its computer's daemon has confirmed it. */
export function enqueue(session: string, prompt: Prompt, computer = currentComputer.peek()) {
  const order = Math.max(Date.now(), (outbox.peek().at(-1)?.order ?? 0) + 1);
  const delayed = !computer.online.peek() || outboxOf(session).some((earlier) => earlier.delayed);
  store(prompt.id, { ...prompt, device: computer.device, session, order, delayed });
  sendOutbox(computer);
}

export const retryPrompt = (id: string) => resumeAfter(amend(id, { refusal: undefined }));

export function discardPrompt(id: string) {
  const unsent = outbox.peek().find((other) => other.id === id);
  store(id);
  resumeAfter(unsent);
}

export function discardPrompts(matches: (unsent: UnsentPrompt) => boolean) {
  for (const { id } of outbox.peek().filter(matches)) store(id);
}

export function redirectPrompts(from: Computer, to: Computer) {
  for (const { id, device } of outbox.peek()) if (device === from.device) amend(id, { device: to.device });
}

function resumeAfter(unsent?: UnsentPrompt) {
  const computer = unsent && findComputer(unsent.device);
  if (computer) sendOutbox(computer);
}

const sending = new Set<Computer>();

/**
 * Sends a computer's unsent prompts, each after the previous one is confirmed. The daemon accepts an id only once, so
 * neither a lost response nor another tab can duplicate or reorder them.
 */
export async function sendOutbox(computer: Computer) {
  if (sending.has(computer)) return;
  sending.add(computer);
  try {
    for (let next = nextFor(computer); next; next = nextFor(computer)) await send(computer, next);
  } catch {
    for (const { id, device, delayed } of outbox.peek())
      if (device === computer.device && !delayed) amend(id, { delayed: true });
    setTimeout(() => computer.online.peek() && sendOutbox(computer), RETRY_MS);
  } finally {
    sending.delete(computer);
  }
}

function nextFor({ device }: Computer) {
  const own = outbox.peek().filter((unsent) => unsent.device === device);
  return own.find(
    (unsent) => !unsent.refusal && unsent === own.find(({ session }) => session === unsent.session),
  );
}

async function send(
  computer: Computer,
  { id, session, text, attachments, delivery, notBefore }: UnsentPrompt,
) {
  try {
    await computer.connection.api.prompt(
      session,
      { id, text, notBefore, attachments: attachments?.map((file) => file.id) },
      delivery,
    );
    store(id);
  } catch (error) {
    if (!(error instanceof ApiError) || error.code === "unavailable") throw error;
    amend(id, { delayed: true, refusal: { code: error.code, message: error.message } });
  }
}
