import type { Server } from "../../api/types";
import { agentName } from "../../data/computer/current";
import { t } from "../../ui/i18n";
import type { Fact } from "../../ui/text/Facts";
import { words } from "./i18n";

export function audienceFacts({
  agents,
  projects,
  shared,
}: Pick<Server, "agents" | "projects" | "shared">): Fact[] {
  return [
    [words.servers.for, !agents.length && !projects.length ? words.servers.everyone : undefined, "words"],
    [words.servers.agents, agents.map(agentName).join(", "), "words"],
    [words.servers.projects, projects.join("\n")],
    [words.servers.shared, shared ? words.servers.sharedDetail : undefined, "words"],
  ];
}

export function rulesFact(tools: Server["tools"]): Fact {
  const rules = Object.entries(tools).map(([pattern, action]) => `${pattern} → ${t.rule.action[action]}`);
  return [words.servers.rules, rules.join("\n")];
}
