import type { Rule } from "../../api/types";
import { agentName } from "../../data/computer/current";
import { t } from "../../ui/i18n";
import { Phrase } from "../../ui/text/Phrase";

/** Describes a rule in a sentence. */
export function RuleText({ rule }: { rule: Rule }) {
  const { command, path, host, tool, agent } = rule;
  const kind =
    rule.kind ??
    (command ? "execute" : host ? "fetch" : tool === "web_search" ? tool : tool ? "tool" : "any");
  const sentence = t.rule.sentence(t.rule.does[rule.action], t.rule.calls[kind], rule);
  return <Phrase text={sentence} values={{ command, path, host, tool, agent: agent && agentName(agent) }} />;
}

/** Says whether a saved rule applies to one project or everywhere. */
export function RuleScope({ rule: { project } }: { rule: Rule }) {
  return <Phrase text={project ? t.rule.inProject : t.rule.everywhere} values={{ project }} />;
}
