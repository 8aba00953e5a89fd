import type { Announcement } from "../../api/types";
import type { Computer } from "../../data/computer/Computer";
import { t } from "../../ui/i18n";
import { actorName } from "../../ui/text/actorName";
import { Phrase } from "../../ui/text/Phrase";
import { RuleScope, RuleText } from "../policy/RuleText";
import { words } from "./i18n";

export function headline(event: Announcement, computer: Computer) {
  switch (event.type) {
    case "device_paired":
      return words.paired(event.name);
    case "agent_added":
      return words.agent(event.agent);
    case "server_changed":
      return words.server(event.server);
    case "project_changed":
      return words.project(event.project);
    case "leash_changed":
      return words.unfenced(computer.overview.sessions.value?.find(({ id }) => id === event.session)?.title);
    case "tool_changed":
      return words.tool(event.server);
    case "policy_changed":
      return words.looser(actorName(event.by));
  }
}

/** Counts the changes in an announcement. One policy change can loosen several rules. */
export const countOf = (event: Announcement) =>
  event.type === "policy_changed" ? Math.max(1, Object.values(loosenings(event)).flat().length) : 1;

/** Picks the parts of a policy change that loosen it. The same edit may also tighten others, which aren't shown. */
const loosenings = ({ added, removed, defaults }: Extract<Announcement, { type: "policy_changed" }>) => ({
  added: added.filter(({ action }) => action !== "deny"),
  removed: removed.filter(({ action }) => action !== "allow"),
  defaults: defaults.filter(({ from, to }) => from === "deny" || to === "allow"),
});

export function AnnouncementDetails({ event }: { event: Announcement }) {
  if (event.type === "device_paired") return words.pairedDetail;
  if (event.type === "agent_added") return <Phrase text={words.starts} values={{ program: event.program }} />;
  if (event.type === "server_changed") return words.serverDetail;
  if (event.type === "project_changed") return words.projectDetail(actorName(event.by));
  if (event.type === "leash_changed") return words.unfencedDetail(actorName(event.by));
  if (event.type === "tool_changed") return <Phrase text={words.toolDetail} values={{ tool: event.tool }} />;

  const { added, removed, defaults } = loosenings(event);
  return (
    <>
      {defaults.map(({ kind, from, to }) => (
        <span>
          {t.verb[kind]}: {t.rule.action[from]} → {t.rule.action[to]}
        </span>
      ))}
      {removed.map((rule) => (
        <span>
          {words.removed} <RuleText rule={rule} />
        </span>
      ))}
      {added.map((rule) => (
        <span>
          <RuleText rule={rule} /> · {event.session ? words.oneSession : <RuleScope rule={rule} />}
        </span>
      ))}
    </>
  );
}
