import { computed, signal } from "@preact/signals";
import { Http } from "../../api/http";
import { routes } from "../../api/routes";
import type { Computer } from "../../data/computer/Computer";
import { computers, findComputer } from "../../data/computer/computers";
import { route } from "../../data/route";

/** The daemon forgets a presence report after 15 s, so it is repeated more often than that. */
const HEARTBEAT_MS = 10_000;

const visible = signal(!document.hidden);

const watched = computed(() => {
  const current = route.value;
  const computer = findComputer(current.computer);
  // A disconnected page shows nothing new, so the user should still get notifications.
  if (current.screen !== "session" || !visible.value || !computer?.online.value) return;
  return { computer, session: current.id };
});

/** Tells the daemon which session is on screen, so that it sends no notifications about that session. */
export function reportPresence() {
  document.addEventListener("visibilitychange", () => {
    visible.value = !document.hidden;
  });

  let reportedTo: Computer | undefined;
  let heartbeat: number | undefined;
  watched.subscribe((now) => {
    clearInterval(heartbeat);
    if (reportedTo && reportedTo !== now?.computer && computers.peek().includes(reportedTo))
      report(reportedTo, null);
    reportedTo = now?.computer;
    if (!now) return;
    report(now.computer, now.session);
    heartbeat = setInterval(() => report(now.computer, now.session), HEARTBEAT_MS);
  });
}

function report({ http }: Computer, session: string | null) {
  const keptAlive = new Http(() => ({ ...http.target(), keepalive: true }));
  // Errors are ignored, because a lost report causes at most one extra or missed notification.
  routes(keptAlive)
    .presence(session)
    .catch(() => {});
}
