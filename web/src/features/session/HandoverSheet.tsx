import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { api } from "../../data/client";
import { sortedAgents } from "../../data/computer/current";
import { href } from "../../data/route";
import { ActionButton } from "../../ui/ActionButton";
import { LinkButton } from "../../ui/Button";
import { EmptyState } from "../../ui/EmptyState";
import { t } from "../../ui/i18n";
import { RadioRow } from "../../ui/RadioRow";
import { Sheet } from "../../ui/Sheet";
import { AgentNotes } from "../agents/AgentNotes";
import { ClosesTerminal } from "../terminal/ClosesTerminal";

export function HandoverSheet({ session, onClose }: { session: Session; onClose(): void }) {
  const others = sortedAgents.value.filter(({ id, demo }) => !demo && id !== session.agent);
  const [picked, setPicked] = useState<string>();
  const chosen = others.find(({ id }) => id === picked) ?? others[0];

  return (
    <Sheet title={t.handover.title} onClose={onClose}>
      {chosen ? (
        <>
          <p class="muted">{t.handover.lead}</p>
          <fieldset class="rows" aria-label={t.agent}>
            {others.map(({ id, name }) => (
              <RadioRow
                key={id}
                group="successor"
                title={name}
                checked={id === chosen.id}
                onChoose={() => setPicked(id)}
              />
            ))}
          </fieldset>
          <AgentNotes agent={chosen} />
          <ClosesTerminal terminal={session.terminal} />
          <ActionButton
            label={t.handover.confirm(chosen.name)}
            action={() => api.handOver(session.id, chosen.id).then(onClose)}
          />
        </>
      ) : (
        <>
          <EmptyState icon="agent" title={t.handover.none} detail={t.handover.noneDetail} />
          <LinkButton look="large" label={t.addAgent.title} href={href.agents} />
        </>
      )}
    </Sheet>
  );
}
