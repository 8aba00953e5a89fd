import type { Event } from "../../../src/api/types";
import type { Tap, Testimony } from "./witness";

const wordsIn = (text: string): string[] => text.match(/w\d+x/g) ?? [];
const ofType = <Type extends Event["type"]>(log: Event[], type: Type) =>
  log.filter((event): event is Extract<Event, { type: Type }> => event.type === type);
/** The agent is given its work with the owner's token, which the log calls "terminal". */
const sentByWalker = (log: Event[]) => ofType(log, "prompt").filter(({ by }) => by !== "terminal");

/** Compares the daemon's log with what the user did, and describes each difference. `unsent` is text still on screen. */
export const violations = (log: Event[], { taps, typed }: Testimony, unsent: string) => [
  ...untappedAnswers(log, taps),
  ...untappedCancels(log, taps),
  ...untappedPrompts(log, taps),
  ...repeatedWords(log, taps),
  ...lostWords(log, taps, typed, unsent),
];

function untappedAnswers(log: Event[], taps: Tap[]) {
  const requests = ofType(log, "approval_requested");
  return ofType(log, "approval_resolved").flatMap(({ approvalId, decision }) => {
    const label = { allow: "Allow", deny: "Deny" }[decision as string];
    const command = String(requests.find((request) => request.approvalId === approvalId)?.toolCall.title);
    const wasTapped = taps.some(({ name, about }) => name === label && about.includes(command));
    return label && !wasTapped ? `"${command}" got ${label} without a tap` : [];
  });
}

function untappedCancels(log: Event[], taps: Tap[]) {
  const cancelled = ofType(log, "turn_ended").filter(({ stopReason }) => stopReason === "cancelled").length;
  // The scripted agent can't be steered, so a steer cancels its turn as an interrupt does.
  const asked =
    taps.filter(({ name, inSheet }) => name.startsWith("Cancel") && !inSheet).length +
    sentByWalker(log).filter(({ delivery }) => delivery !== "queue").length;
  return cancelled > asked
    ? [`${cancelled} turns were cancelled, but only ${asked} taps asked for that`]
    : [];
}

function untappedPrompts(log: Event[], taps: Tap[]) {
  const meant = taps.flatMap(
    ({ name, field, followUp }) =>
      followUp ?? (["Send", "Send as a new message"].includes(name) ? field.trim() : []),
  );
  return sentByWalker(log).flatMap(({ text }) => {
    const tap = meant.indexOf(text.trim());
    if (tap < 0) return `"${text}" was sent without a tap`;
    meant.splice(tap, 1);
    return [];
  });
}

function repeatedWords(log: Event[], taps: Tap[]) {
  const sentAnew = taps.flatMap(({ name, field, about }) =>
    wordsIn({ "Send as a new message": field, "Send the edit too": about }[name] ?? ""),
  );
  // An edit of a message that had already arrived takes that message out of the queue.
  const removed = ofType(log, "prompt_removed").map(({ promptId }) => promptId);
  const sent = sentByWalker(log)
    .filter(({ promptId }) => !removed.includes(promptId))
    .flatMap(({ text }) => wordsIn(text));
  return sent
    .filter((word, at) => sent.indexOf(word) < at && !sentAnew.includes(word))
    .map((word) => `"${word}" was sent twice`);
}

function lostWords(log: Event[], taps: Tap[], typed: string[], unsent: string) {
  const discarded = taps.map(({ name, about, field, inSheet }) => {
    if (inSheet) return ["Cancel", "Close", "Discard"].includes(name) ? field : "";
    return name === "Remove" ? about : "";
  });
  const logged = [...ofType(log, "prompt"), ...ofType(log, "prompt_edited")].map(({ text }) => text);
  const accountedFor = wordsIn([...logged, ...discarded, unsent].join(" "));
  return typed
    .flatMap(wordsIn)
    .filter((word) => !accountedFor.includes(word))
    .map((word) => `"${word}" was typed and lost`);
}
