import { computed } from "@preact/signals";
import { inView } from "./computers";

// All of these are about the computer in view.

/** Null until it is first read. */
export const sessions = computed(() => inView.value.overview.sessions.value);
export const approvals = computed(() => inView.value.overview.approvals.value);
export const agents = computed(() => inView.value.overview.agents.value);
/** The demo comes last. */
export const offeredAgents = computed(() => agents.value.toSorted((a, b) => Number(a.demo) - Number(b.demo)));
/** What the daemon said about itself when it was last reached. */
export const daemon = computed(() => inView.value.info.value);
export const lastEvent = computed(() => inView.value.lastEvent.value);

export const findAgent = (id: string) => agents.value.find((agent) => agent.id === id);

export const agentName = (id: string) => inView.value.agentName(id);

/** For a screen that shows the config, whose edits are no events. A failure is the link's to report. */
export function refreshQuietly() {
  inView
    .peek()
    .overview.refresh()
    .catch(() => {});
}
