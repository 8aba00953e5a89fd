import { useEffect, useMemo, useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { stoppedSessions, useComputer } from "../../data/computer/computers";
import { agentName, approvals } from "../../data/computer/current";
import { href } from "../../data/route";
import { Conversation } from "../../data/session/Conversation";
import { outboxOf } from "../../data/session/outbox";
import { cachedSource } from "../../data/session/transcriptCache";
import { AwaitingComputer } from "../../ui/AwaitingComputer";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { lazyPart, lazySheet } from "../../ui/lazy";
import { StatusLabel } from "../../ui/StatusLabel";
import { baseName } from "../../ui/text/path";
import { useAfterSheets } from "../../ui/useSheet";
import { useWasPending } from "../approval/useWasPending";
import { Composer } from "../composer/Composer";
import { Header } from "../header/Header";
import { ShipBar } from "../ship/lazy";
import { Transcript } from "../transcript/Transcript";
import { Dock } from "./Dock";
import { LeashLine } from "./LeashLine";
import { MissingFolder } from "./MissingFolder";
import { MissingScreen } from "./MissingScreen";
import { delegationNote, StartedBy } from "./StartedBy";
import { Warnings } from "./Warnings";

const SettingsSheet = lazySheet(async () => (await import("./SettingsSheet")).SettingsSheet);
const PullRequestLine = lazyPart(
  async () => (await import("../pullRequest/PullRequestLine")).PullRequestLine,
);

type Props = { id: string; firstApproval?: string; seq?: number };

export function SessionScreen({ id, firstApproval, seq }: Props) {
  const computer = useComputer();
  const conversation = useMemo(() => new Conversation(id, cachedSource(computer, id)), [id]);
  const wasPending = useWasPending(firstApproval);
  const [settingsOpen, setSettingsOpen] = useState(false);
  const missing = conversation.missing.value;
  useEffect(() => (missing ? undefined : conversation.connection.open()), [conversation, missing]);
  if (useAfterSheets(missing)) return <MissingScreen />;

  const session = conversation.session.value;
  const mayBeWorking = conversation.mayBeWorking.value;
  const elsewhere = approvals.value.filter((approval) => approval.session !== id);
  return (
    <>
      <Header
        back={href.home}
        waiting={elsewhere.length}
        stopped={stoppedSessions.value.filter((other) => other.session.id !== id).length}
        disconnected={conversation.connection.disconnected.value}
      >
        {session && (
          <>
            <div class="bar-title">
              <h1>{session.title ?? t.session.untitled}</h1>
              <p class="detail one-line">
                <StatusLabel status={session.status} /> ·{" "}
                {[computer.label.value, ...subtitleParts(session), session.archived && t.search.archived]
                  .filter(Boolean)
                  .join(" · ")}
              </p>
            </div>
            <a class="icon-button" href={href.changes(id)} aria-label={t.changes.title}>
              <Icon name="changes" />
            </a>
            <button
              type="button"
              class="icon-button"
              aria-label={t.session.settings}
              onClick={() => setSettingsOpen(true)}
            >
              <Icon name="sliders" />
            </button>
          </>
        )}
      </Header>
      {!session && (
        <main class="column empty">
          <AwaitingComputer disconnected={conversation.connection.disconnected.value} />
        </main>
      )}
      {session && (
        <>
          <StartedBy session={session} />
          <LeashLine session={session} />
          <Warnings session={session} onOpen={() => setSettingsOpen(true)} />
          <MissingFolder session={session} />
          {session.pullRequest && <PullRequestLine session={session} />}
          <Transcript
            conversation={conversation}
            session={session}
            seq={seq}
            justSent={outboxOf(id).at(-1)?.id}
          />
          <ShipBar session={session} conversation={conversation} />
          <Dock
            session={session}
            waiting={approvals.value.filter((approval) => approval.session === id)}
            firstApproval={firstApproval}
            wasPending={wasPending}
            delegated={delegationNote(session)}
          >
            {(field) => <Composer session={session} mayBeWorking={mayBeWorking} field={field} />}
          </Dock>
          {settingsOpen && <SettingsSheet session={session} onClose={() => setSettingsOpen(false)} />}
        </>
      )}
    </>
  );
}

/** The branch comes first, because a narrow screen cuts off the end of the line. */
const subtitleParts = ({ agent, cwd, worktree }: Session) =>
  worktree ? [worktree.branch, agentName(agent)] : [agentName(agent), baseName(cwd)];
