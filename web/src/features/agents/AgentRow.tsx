import type { Agent } from "../../api/types";
import { refreshOverview } from "../../data/computer/current";
import { ActionButton } from "../../ui/ActionButton";
import { Callout } from "../../ui/Callout";
import { IconButton } from "../../ui/IconButton";
import { Sheet } from "../../ui/Sheet";
import { LongText } from "../../ui/text/LongText";
import { useSheet } from "../../ui/useSheet";
import { AgentNotes } from "./AgentNotes";
import { agentsApi } from "./api";
import { DoctorButton } from "./DoctorButton";
import { EditAgentSheet } from "./EditAgentSheet";
import { words } from "./i18n";
import "./agents.css";

export function AgentRow({ agent }: { agent: Agent }) {
  const { id, name, command, configured, installed, failedCheck } = agent;
  const refreshing = (close: () => void) => () => {
    close();
    refreshOverview();
  };
  const edit = useSheet((close) => <EditAgentSheet agent={agent} onClose={refreshing(close)} />);
  const remove = useSheet((close) => <RemoveSheet agent={agent} onClose={refreshing(close)} />);

  return (
    <li class="row agent">
      <span class="row-text">
        <strong>{name}</strong>
        {id !== name && <span class="detail">{id}</span>}
      </span>
      {command && (
        <pre class="code">
          <LongText text={command} exact />
        </pre>
      )}
      {installed === false && <Callout tone="danger" title={words.notInstalled} />}
      {installed && failedCheck && <Callout tone="danger" title={words.failedCheck} />}
      <AgentNotes agent={agent} />
      <div class="agent-actions">
        <DoctorButton agent={id} />
        {configured && (
          <>
            <IconButton icon="edit" label={words.edit(name)} onClick={edit} />
            <IconButton icon="delete" label={words.remove(name)} onClick={remove} />
          </>
        )}
      </div>
    </li>
  );
}

function RemoveSheet({ agent: { id, name }, onClose }: { agent: Agent; onClose(): void }) {
  return (
    <Sheet title={words.confirmRemove(name)} onClose={onClose}>
      <p class="muted">{words.removeDetail}</p>
      <Callout tone="quiet" title={words.sessionsStay}>
        {words.sessionsStayDetail}
      </Callout>
      <ActionButton
        look="danger large"
        label={words.removeIt}
        action={() => agentsApi().remove(id).then(onClose)}
      />
    </Sheet>
  );
}
