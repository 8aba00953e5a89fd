import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { api } from "../../data/client";
import { agentName, findAgent } from "../../data/computer/current";
import { href } from "../../data/route";
import { Button, LinkButton, TextButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { useFormAction } from "../../ui/useAction";
import { Caveat } from "../agents/AgentNotes";
import { choiceName } from "../agents/modes";
import { JobRows, type JobSheet } from "../jobs/JobRows";
import { words } from "../newSession/i18n";
import { WorktreeMoveSheet } from "../newSession/WorktreeMoveSheet";
import { words as removal } from "../removal/i18n";
import { RemovalSheet } from "../removal/RemovalSheet";
import { words as terminal } from "../terminal/i18n";
import { WayBack } from "../terminal/WayBack";
import { HandoverSheet } from "./HandoverSheet";
import { ManageRows } from "./ManageRows";
import { MoveSheet } from "./MoveSheet";
import { QuotaFacts } from "./Quota";
import { ReleaseToTerminal } from "./ReleaseToTerminal";
import { RenameSheet } from "./RenameSheet";
import { SessionLeashSheet } from "./SessionLeashSheet";
import { UsageFacts } from "./Usage";

export function SettingsSheet({ session, onClose }: { session: Session; onClose(): void }) {
  const { busy, run, failure } = useFormAction();
  const agent = findAgent(session.agent);
  const hasProcess = session.status !== "asleep" && session.status !== "failed";
  // The agent's own terminal has no fence.
  const mayGoToTerminal = !agent?.demo && session.leash !== "long" && !session.terminal;
  // The options and the caveat are those of the agent as we start it, and needn't hold in its own terminal.
  const options = session.terminal ? [] : session.options;
  const [job, setJob] = useState<{ Sheet: JobSheet }>();
  const [next, setNext] = useState<
    "rename" | "handover" | "move" | "apart" | "leash" | "session" | "worktree"
  >();

  if (job) return <job.Sheet session={session} onClose={onClose} />;
  if (next === "rename") return <RenameSheet session={session} onClose={onClose} />;
  if (next === "handover") return <HandoverSheet session={session} onClose={onClose} />;
  if (next === "move") return <MoveSheet session={session} onClose={onClose} />;
  if (next === "apart") return <WorktreeMoveSheet session={session} onClose={onClose} />;
  if (next === "leash") return <SessionLeashSheet session={session} onClose={onClose} />;
  if (next) return <RemovalSheet session={session} target={next} onClose={onClose} />;
  return (
    <Sheet title={session.title ?? t.session.untitled} onClose={onClose}>
      <dl class="facts">
        <dt>{t.agent}</dt>
        <dd>{agentName(session.agent)}</dd>
        <dt>{t.folder}</dt>
        <dd class="path">{session.cwd}</dd>
        {session.worktree && (
          <>
            <dt>{t.worktree.branch}</dt>
            <dd class="path">{session.worktree.branch}</dd>
            {session.worktree.base && (
              <>
                <dt>{words.branch.base}</dt>
                <dd class="path">{session.worktree.base}</dd>
              </>
            )}
            <dt>{t.worktree.project}</dt>
            <dd class="path">{session.worktree.project}</dd>
          </>
        )}
        {session.usage && <UsageFacts usage={session.usage} />}
        <QuotaFacts windows={session.quota} />
      </dl>
      <div class="button-pair">
        <LinkButton look="small" icon="history" label={t.audit.title} href={href.audit(session.id)} />
        <LinkButton look="small" icon="shield" label={t.rules.title} href={href.rules} />
      </div>
      {session.terminal && (
        <Callout tone="quiet" title={t.session.inTerminal}>
          {terminal.options}
        </Callout>
      )}
      {options.map((option) => (
        <div key={option.id} class="field">
          <label for={`option-${option.id}`}>
            {option.category === "mode" ? t.session.mode : option.name}
          </label>
          {/* The value comes from the agent, so a choice that the agent refuses reverts by itself. */}
          <select
            id={`option-${option.id}`}
            value={option.value}
            onChange={({ currentTarget: { value } }) =>
              run(() => api.setOption(session.id, option.id, value))
            }
          >
            {option.choices.map((choice) => (
              <option key={choice.value} value={choice.value}>
                {choiceName(agent, option, choice)}
              </option>
            ))}
          </select>
          <p class="detail">{option.choices.find(({ value }) => value === option.value)?.description}</p>
        </div>
      ))}
      {agent && !session.terminal && <Caveat agent={agent} />}
      <JobRows session={session} onOpen={(Sheet) => setJob({ Sheet })} onDone={onClose} />
      <ManageRows session={session} onOpen={setNext} onDone={onClose} />
      {mayGoToTerminal &&
        (session.terminalCommand ? (
          <WayBack command={session.terminalCommand} />
        ) : (
          <ReleaseToTerminal session={session.id} />
        ))}
      {failure}
      {hasProcess && (
        <>
          <Button
            look="danger large"
            label={session.terminal ? terminal.stop : t.session.stop}
            disabled={busy}
            onClick={() => run(() => api.stop(session.id).then(onClose))}
          />
          <p class="detail centered">{session.terminal ? terminal.stopDetail : t.session.stopDetail}</p>
        </>
      )}
      <div class="removals">
        {session.worktree && (
          <TextButton look="danger" label={removal.worktree.action} onClick={() => setNext("worktree")} />
        )}
        <TextButton look="danger" label={removal.session.action} onClick={() => setNext("session")} />
      </div>
    </Sheet>
  );
}
