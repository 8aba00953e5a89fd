import { effect, untracked } from "@preact/signals";
import type { Computer } from "../../data/computer/Computer";
import { deleteCached } from "../../data/computer/cache";
import { computers } from "../../data/computer/computers";
import { isPermitted } from "../../data/computer/contentPolicy";
import {
  forgetDeletedTranscripts,
  forgetMissedDeletions,
  forgetSession,
  markDeleted,
} from "../../data/session/deleted";
import { discardPrompts, redirectPrompts, sendOutbox } from "../../data/session/outbox";
import { keysUnder, save } from "../../data/storage";
import { syncPush } from "../push/sync";

/** Follows each computer for as long as it is paired, and then leaves nothing of it on this device. */
export function connectComputers() {
  const connected = new Map<Computer, () => void>();
  computers.subscribe((paired) => {
    // Another tab has added a computer that this page may not reach.
    if (!paired.every(({ address }) => isPermitted(address))) return location.reload();
    for (const computer of paired) if (!connected.has(computer)) connected.set(computer, follow(computer));
    for (const [computer, disconnect] of connected) {
      if (paired.includes(computer)) continue;
      connected.delete(computer);
      disconnect();
      const successor = paired.find(({ address }) => address === computer.address);
      if (successor) replace(computer, successor);
      else deleteUnsentWork(computer);
      deleteCachedData(computer);
    }
  });
}

function follow(computer: Computer) {
  const stops = [
    computer.open(),
    syncPush(computer),
    computer.lastEvent.subscribe(
      (event) => event?.type === "session_deleted" && markDeleted(event.sessionId),
    ),
    // The info is new at each connection, even one that was never seen to drop.
    effect(() => {
      if (!computer.info.value || !computer.online.value) return;
      untracked(() => {
        sendOutbox(computer);
        forgetMissedDeletions();
        forgetDeletedTranscripts(computer);
      });
    }),
  ];
  return () => {
    for (const stop of stops) stop();
  };
}

/** The same computer was paired again. Nothing holds the old token any more. */
function replace(old: Computer, successor: Computer) {
  redirectPrompts(old, successor);
  // The new token may have come from a code that the old one made.
  old.api.revoke(old.device, "all").catch(() => {});
}

function deleteUnsentWork({ device, overview }: Computer) {
  for (const { id } of overview.sessions.peek() ?? []) forgetSession(id);
  discardPrompts((unsent) => unsent.device === device);
}

function deleteCachedData({ device }: Computer) {
  for (const key of keysUnder(`${device}.`)) save(`${device}.${key}`, null);
  deleteCached(device);
}
