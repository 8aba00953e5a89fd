import type { Agent, AgentOption } from "../../api/types";

/** Whether `value` is a mode in which the agent isn't known to ask before it acts. */
export function skipsApprovals(agent: Agent | undefined, option: AgentOption, value: string) {
  return option.category === "mode" && agent?.askingModes?.includes(value) === false;
}
