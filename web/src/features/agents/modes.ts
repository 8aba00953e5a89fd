import type { Agent, SessionOption } from "../../api/types";

/** Whether `value` is a mode outside those in which the agent is known to ask. */
export function skipsApprovals(agent: Agent | undefined, option: SessionOption, value: string) {
  return option.category === "mode" && agent?.askingModes?.includes(value) === false;
}
