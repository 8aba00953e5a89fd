import type { Agent, AgentOption, Choice } from "../../api/types";
import { lookUp, t } from "../../ui/i18n";

/** Whether `value` is a mode in which the agent isn't known to ask before it acts. */
export function skipsApprovals(agent: Agent | undefined, option: AgentOption, value: string) {
  return option.category === "mode" && agent?.askingModes?.includes(value) === false;
}

/** A choice as a list shows it: in the agent's own words, unless that agent is the demo. */
export function choiceName(agent: Agent | undefined, option: AgentOption, { name, value }: Choice) {
  if (agent?.demo) return lookUp(t.demo.modes, value) ?? name;
  return skipsApprovals(agent, option, value) ? t.session.unaskedChoice(name) : name;
}
