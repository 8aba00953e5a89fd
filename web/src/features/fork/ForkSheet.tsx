import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { api } from "../../data/client";
import { sortedAgents } from "../../data/computer/current";
import { href } from "../../data/route";
import { ActionButton } from "../../ui/ActionButton";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { navigate } from "../../ui/navigation";
import { RadioRow } from "../../ui/RadioRow";
import { Sheet } from "../../ui/Sheet";
import { Switch } from "../../ui/Switch";
import { useResource } from "../../ui/useResource";
import { AgentNotes } from "../agents/AgentNotes";
import { words } from "./i18n";

type Props = { session: Session; turn: string; onClose(): void };

export function ForkSheet({ session, turn, onClose }: Props) {
  const folder = useResource(() => api.folderState(session.id), []);
  const [agent, setAgent] = useState(session.agent);
  const [wantsWorktree, setWantsWorktree] = useState(true);
  const agents = sortedAgents.value.filter(({ id, demo }) => !demo || id === session.agent);
  const other = agents.find(({ id }) => id === agent && id !== session.agent);
  const worktree = Boolean(session.worktree) || (wantsWorktree && Boolean(folder.data?.git));

  async function fork() {
    const { id } = await api.fork(session.id, { turn, agent, worktree });
    onClose();
    navigate(href.session(id));
  }

  return (
    <Sheet title={words.fork.title} onClose={onClose}>
      <p class="muted">{words.fork.lead}</p>
      {agents.length > 1 && (
        <fieldset class="rows" aria-label={t.agent}>
          {agents.map(({ id, name }) => (
            <RadioRow
              key={id}
              group="fork"
              title={name}
              checked={id === agent}
              onChoose={() => setAgent(id)}
            />
          ))}
        </fieldset>
      )}
      {other && <AgentNotes agent={other} />}
      {!folder.data && <LoadingOrError error={folder.error} onRetry={folder.reload} />}
      {folder.data?.git === false && (
        <Callout tone="waiting" title={words.fork.noGit}>
          {words.fork.willShare}
        </Callout>
      )}
      {folder.data?.git && !session.worktree && (
        <div class="rows">
          <Switch
            title={words.fork.worktree}
            detail={worktree ? words.fork.worktreeDetail : words.fork.willShare}
            checked={worktree}
            onChange={setWantsWorktree}
          />
        </div>
      )}
      <ActionButton label={words.fork.confirm} disabled={!folder.data} action={fork} />
    </Sheet>
  );
}
