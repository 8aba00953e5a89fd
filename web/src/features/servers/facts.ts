import type { Server } from "../../api/types";
import { agentName } from "../../data/computer/current";
import { t } from "../../ui/i18n";
import type { Fact } from "../../ui/text/Facts";

export function audienceFacts({
  agents,
  projects,
  shared,
}: Pick<Server, "agents" | "projects" | "shared">): Fact[] {
  return [
    [t.servers.for, !agents.length && !projects.length ? t.servers.everyone : undefined, "words"],
    [t.servers.agents, agents.map(agentName).join(", "), "words"],
    [t.servers.projects, projects.join("\n")],
    [t.servers.shared, shared ? t.servers.sharedDetail : undefined, "words"],
  ];
}

export function rulesFact(tools: Server["tools"]): Fact {
  const rules = Object.entries(tools).map(([pattern, action]) => `${pattern} → ${t.rule.action[action]}`);
  return [t.servers.rules, rules.join("\n")];
}
