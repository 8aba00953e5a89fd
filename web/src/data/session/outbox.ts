import { signal } from "@preact/signals";
import { ApiError } from "../../api/http";
import type { Delivery, Wording } from "../../api/types";
import type { Computer } from "../computer/Computer";
import { currentComputer, findComputer } from "../computer/computers";
import { keysUnder, loadJson, save } from "../storage";
import { forgetCopies, uploadCopy } from "./draftFiles";
import type { DraftFile } from "./drafts";

const RETRY_MS = 2_000;

type Prompt = {
  id: string;
  text: string;
  delivery: Delivery;
  /** The turn that the user saw, or null if there was none. A steer or an interrupt is for that turn only. */
  turn?: string | null;
  attachments?: DraftFile[];
  notBefore?: string;
  replaces?: string[];
};

export type UnsentPrompt = Prompt & {
  device: string;
  session: string;
  order: number;
  /** True if the prompt couldn't be sent at once. It is false during the first attempt on a live connection. */
  delayed: boolean;
  /** The daemon's error, if it refused. The session's later prompts wait until this one is retried or discarded. */
  refusal?: { code: string; message: string; wording?: Wording | null };
  /** The user has removed it. It may have arrived all the same, so the daemon must be told. */
  withdrawn?: boolean;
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

export const outboxOf = (session: string) =>
  outbox.value.filter((unsent) => unsent.session === session && !unsent.withdrawn);

/** Whether the daemon refused an edited prompt because the agent has already got an earlier version of it. */
export const wasEditedTooLate = ({ refusal, replaces }: UnsentPrompt) =>
  refusal?.code === "conflict" && Boolean(replaces?.length);

/** Adds a prompt to the outbox, where it stays until its computer's daemon has confirmed it. */
export function enqueue(session: string, prompt: Prompt, computer = currentComputer.peek()) {
  const order = Math.max(Date.now(), (outbox.peek().at(-1)?.order ?? 0) + 1);
  const delayed = !computer.online.peek() || outboxOf(session).some((earlier) => earlier.delayed);
  store(prompt.id, { ...prompt, device: computer.device, session, order, delayed });
  sendOutbox(computer);
}

/** Once the user has been told that an earlier version has started, this one is a message of its own. */
const stillReplaced = (unsent: UnsentPrompt) => (wasEditedTooLate(unsent) ? [] : (unsent.replaces ?? []));

export const retryPrompt = (unsent: UnsentPrompt) =>
  resumeAfter(amend(unsent.id, { refusal: undefined, replaces: stillReplaced(unsent) }));

/** Takes a prompt out to be edited. Returns the ids that the edited one must replace. */
export function takeBackPrompt(unsent: UnsentPrompt) {
  store(unsent.id);
  resumeAfter(unsent);
  return [...stillReplaced(unsent), unsent.id];
}

export function withdrawPrompt({ id, attachments }: UnsentPrompt) {
  forgetCopies(attachments);
  resumeAfter(amend(id, { withdrawn: true, text: "", attachments: [], refusal: undefined }));
}

export function discardPrompts(matches: (unsent: UnsentPrompt) => boolean) {
  for (const { id, attachments } of outbox.peek().filter(matches)) {
    store(id);
    forgetCopies(attachments);
  }
}

/** The app's own refusal of a prompt that was written under a token which may have been revoked. */
const UNCONFIRMED = { code: "unconfirmed", message: "" };

export const needsConfirming = ({ refusal }: UnsentPrompt) => refusal?.code === UNCONFIRMED.code;

/** Whoever held a revoked device may have written its prompts, so with `hold` each one waits for a tap. */
export function redirectPrompts(from: { device: string }, to: Computer, { hold }: { hold: boolean }) {
  const change = { device: to.device, ...(hold && { delayed: true, refusal: UNCONFIRMED }) };
  for (const { id, device } of outbox.peek()) if (device === from.device) amend(id, change);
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
    for (let next = nextFor(computer); next; next = nextFor(computer))
      await (next.withdrawn ? recall : send)(computer, next);
  } catch {
    for (const { id, device, delayed } of outbox.peek())
      if (device === computer.device && !delayed) amend(id, { delayed: true });
    setTimeout(() => findComputer(computer.device)?.online.peek() && sendOutbox(computer), RETRY_MS);
  } finally {
    sending.delete(computer);
  }
}

function nextFor({ device }: Computer) {
  const own = outbox.peek().filter((unsent) => unsent.device === device);
  return own.find(
    (unsent) =>
      unsent.withdrawn ||
      (!unsent.refusal && unsent === own.find(({ session }) => session === unsent.session)),
  );
}

/** A revoked token says nothing against a prompt, which can still be sent once the device is paired again. */
const isRefusal = (error: unknown): error is ApiError =>
  error instanceof ApiError && !["unavailable", "unauthorized"].includes(error.code);

async function send(computer: Computer, unsent: UnsentPrompt) {
  const { id, session, text, attachments = [], delivery, turn, notBefore, replaces } = unsent;
  try {
    const pending = attachments.find((file) => file.pending);
    if (pending) {
      const uploaded = await uploadCopy(computer.api, session, pending);
      return void amend(id, { attachments: attachments.map((file) => (file === pending ? uploaded : file)) });
    }
    await computer.connection.api.prompt(
      session,
      { id, text, turn, notBefore, replaces, attachments: attachments.map((file) => file.id) },
      turn === null ? "queue" : delivery,
    );
    // A prompt that was taken back or withdrawn while it was on its way is no longer this attempt's to clear.
    discardPrompts((other) => other.id === id && !other.withdrawn);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    amend(id, {
      delayed: true,
      refusal: { code: error.code, message: error.message, wording: error.wording },
    });
  }
}

/** Removes a withdrawn prompt from the daemon's queue. A refusal means that it never arrived, or has started. */
async function recall(computer: Computer, { id, session, replaces = [] }: UnsentPrompt) {
  for (const version of [...replaces, id])
    await computer.connection.api.removePrompt(session, version).catch((error) => {
      if (!isRefusal(error)) throw error;
    });
  store(id);
}
