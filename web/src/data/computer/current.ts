import { computed } from "@preact/signals";
import { currentComputer } from "./computers";

// Shortcuts to the state of the current computer.

/** Null until the sessions are first loaded. */
export const sessions = computed(() => currentComputer.value.overview.sessions.value);
export const approvals = computed(() => currentComputer.value.overview.approvals.value);
export const agents = computed(() => currentComputer.value.overview.agents.value);
/** The agents in the order that pickers show them, with the demo last. */
export const sortedAgents = computed(() => agents.value.toSorted((a, b) => Number(a.demo) - Number(b.demo)));
/** What the daemon said about itself when it was last reached. */
export const daemonInfo = computed(() => currentComputer.value.info.value);
export const lastEvent = computed(() => currentComputer.value.lastEvent.value);

export const findAgent = (id: string) => agents.value.find((agent) => agent.id === id);

export const agentName = (id: string) => currentComputer.value.agentName(id);

/** Call this on a screen that shows the config, whose edits send no event. The connection reports failures. */
export function refreshOverview() {
  currentComputer
    .peek()
    .overview.refresh()
    .catch(() => {});
}
