import { computed } from "@preact/signals";
import { currentComputer } from "./computers";

// All of these are about the computer in view.

/** Null until it is first read. */
export const sessions = computed(() => currentComputer.value.overview.sessions.value);
export const approvals = computed(() => currentComputer.value.overview.approvals.value);
export const agents = computed(() => currentComputer.value.overview.agents.value);
/** The demo comes last. */
export const sortedAgents = computed(() => agents.value.toSorted((a, b) => Number(a.demo) - Number(b.demo)));
/** What the daemon said about itself when it was last reached. */
export const daemonInfo = computed(() => currentComputer.value.info.value);
export const lastEvent = computed(() => currentComputer.value.lastEvent.value);

export const findAgent = (id: string) => agents.value.find((agent) => agent.id === id);

export const agentName = (id: string) => currentComputer.value.agentName(id);

/** For a screen that shows the config, whose edits are no events. A failure is the link's to report. */
export function refreshOverview() {
  currentComputer
    .peek()
    .overview.refresh()
    .catch(() => {});
}
