import { effect, untracked } from "@preact/signals";
import type { Computer } from "../../data/computer/Computer";
import { deleteCached } from "../../data/computer/cache";
import { computers } from "../../data/computer/computers";
import { isPermitted } from "../../data/computer/contentPolicy";
import { servesApp } from "../../data/pairings";
import { forgetRevocation, revocations } from "../../data/revocations";
import { href, route } from "../../data/route";
import {
  findMissedDeletions,
  forgetDeletedTranscripts,
  forgetLeftovers,
  forgetSession,
  markDeleted,
} from "../../data/session/deleted";
import { discardPrompts, redirectPrompts, sendOutbox } from "../../data/session/outbox";
import { keysUnder, save } from "../../data/storage";
import { t } from "../../ui/i18n";
import { afterSheets, navigate } from "../../ui/navigation";
import { toastOnceLoaded } from "../../ui/Toast";
import { syncPush } from "../push/sync";

/** Keeps a connection to each paired computer, and deletes a computer's local data when it is unpaired. */
export function connectComputers() {
  const connected = new Map<Computer, () => void>();
  computers.subscribe((paired) => {
    // Another tab added a computer that this page's Content-Security-Policy blocks. Only a reload can allow it.
    if (!paired.every(({ address }) => isPermitted(address))) return afterSheets(() => location.reload());
    for (const computer of paired) if (!connected.has(computer)) connected.set(computer, follow(computer));
    for (const [computer, disconnect] of connected) {
      if (paired.includes(computer)) continue;
      connected.delete(computer);
      const wasOnline = computer.online.peek();
      disconnect();
      const successor = paired.find(({ address }) => address === computer.address);
      if (successor) replace(computer, successor, wasOnline);
      else if (revocations.peek().some(({ device }) => device === computer.device))
        tellOfRevocation(computer);
      else deleteUnsentWork(computer);
      deleteCachedData(computer);
    }
  });
}

function follow(computer: Computer) {
  takeOverFromRevoked(computer);
  const stops = [
    computer.open(),
    syncPush(computer),
    computer.lastEvent.subscribe(
      (event) => event?.type === "session_deleted" && markDeleted(event.sessionId),
    ),
    // `info` changes on every connection, so this also runs after a reconnection too quick to show as offline.
    effect(() => {
      if (!computer.info.value || !computer.online.value) return;
      untracked(() => {
        sendOutbox(computer);
        findMissedDeletions();
        forgetDeletedTranscripts(computer);
      });
    }),
  ];
  return () => {
    for (const stop of stops) stop();
  };
}

/** The same computer was paired again, so move its unsent prompts to the new token and revoke the old one. */
function replace(old: Computer, successor: Computer, wasOnline: boolean) {
  // Only a live connection shows that the old token had not been revoked.
  redirectPrompts(old, successor, { hold: !wasOnline });
  // Keep all that the old token created, because that may include the new token.
  old.api.revoke(old.device, "all").catch(() => {});
}

/** The pairing screen or Home has the details. A screen about another computer stays, so it gets a toast. */
function tellOfRevocation(computer: Computer) {
  if (!computers.peek().length) return;
  const shown = route.peek().computer;
  if (shown ? shown === computer.device : servesApp(computer)) navigate(href.home, { replace: true });
  else if (route.peek().screen !== "home") toastOnceLoaded(() => t.computers.revoked(computer.name.peek()));
}

/** If the computer had revoked this device, the prompts that were waiting then are back in their sessions, unsent. */
function takeOverFromRevoked(computer: Computer) {
  for (const revocation of revocations.peek()) {
    if (revocation.address !== computer.address || revocation.device === computer.device) continue;
    redirectPrompts(revocation, computer, { hold: true });
    forgetRevocation(revocation.device);
  }
}

function deleteUnsentWork({ device, overview }: Computer) {
  for (const { id } of overview.sessions.peek() ?? []) forgetSession(id);
  discardPrompts((unsent) => unsent.device === device);
  if (!computers.peek().length) forgetLeftovers();
}

function deleteCachedData({ device }: Computer) {
  for (const key of keysUnder(`${device}.`)) save(`${device}.${key}`, null);
  deleteCached(device);
}
