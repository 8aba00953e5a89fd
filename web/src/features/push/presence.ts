import { computed, signal } from "@preact/signals";
import { Http } from "../../api/http";
import { routes } from "../../api/routes";
import type { Computer } from "../../data/computer/Computer";
import { computers, findComputer } from "../../data/computer/computers";
import { route } from "../../data/route";

/** The daemon believes a report for 15 s. */
const HEARTBEAT_MS = 10_000;

const visible = signal(!document.hidden);

const watched = computed(() => {
  const current = route.value;
  const computer = findComputer(current.computer);
  // A page that is cut off shows nothing new, so it is owed a push.
  if (current.screen !== "session" || !visible.value || !computer?.online.value) return;
  return { computer, session: current.id };
});

/** Tells a daemon which of its sessions is on the screen, so that it pushes nothing about that one. */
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
  // A lost report costs at most one push, early or late.
  routes(keptAlive)
    .presence(session)
    .catch(() => {});
}
