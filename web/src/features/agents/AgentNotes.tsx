import type { Agent } from "../../api/types";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { DaemonMessage } from "../../ui/text/DaemonMessage";

/** Shows an agent's caveat and setup hint, which the user should read before choosing it. */
export function AgentNotes({ agent }: { agent: Agent }) {
  return (
    <>
      <Caveat agent={agent} />
      {agent.hint && (
        <Callout tone="quiet" title={t.agents.hint}>
          <DaemonMessage text={agent.hint} wording={agent.hintWording} />
        </Callout>
      )}
    </>
  );
}

export function Caveat({ agent }: { agent: Agent }) {
  if (!agent.caveat) return null;
  return (
    <Callout tone="waiting" title={t.agents.caveat}>
      <DaemonMessage text={agent.caveat} wording={agent.caveatWording} />
    </Callout>
  );
}
