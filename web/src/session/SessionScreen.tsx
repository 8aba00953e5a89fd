import { useEffect, useMemo, useState } from "preact/hooks";
import type { Session } from "../api/types";
import { t } from "../i18n";
import { href } from "../route";
import { useComputer } from "../state/computers";
import { Conversation } from "../state/conversation";
import { agentName, approvals } from "../state/overview";
import { baseName } from "../text/path";
import { Transcript } from "../transcript/Transcript";
import { Header } from "../ui/Header";
import { Icon } from "../ui/Icon";
import { lazySheet } from "../ui/lazy";
import { StatusLabel } from "../ui/StatusLabel";
import { Dock } from "./Dock";
import { MissingScreen } from "./MissingScreen";
import { Warnings } from "./Warnings";

const SettingsSheet = lazySheet(async () => (await import("./SettingsSheet")).SettingsSheet);

type Props = { id: string; firstApproval?: string; seq?: number };

export function SessionScreen({ id, firstApproval, seq }: Props) {
  const computer = useComputer();
  const conversation = useMemo(() => new Conversation(id), [id]);
  const [settingsOpen, setSettingsOpen] = useState(false);
  const missing = conversation.missing.value;
  useEffect(() => (missing ? undefined : conversation.link.open()), [conversation, missing]);
  if (missing) return <MissingScreen />;

  const session = conversation.session.value;
  const elsewhere = approvals.value.filter((approval) => approval.session !== id);
  return (
    <>
      <Header back={href.home} waiting={elsewhere.length} cutOff={conversation.link.cutOff.value}>
        {session && (
          <>
            <div class="bar-title">
              <h1>{session.title ?? t.session.untitled}</h1>
              <p class="detail one-line">
                <StatusLabel status={session.status} /> ·{" "}
                {[computer.label.value, ...whereabouts(session), session.archived && t.search.archived]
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
      {session && (
        <>
          <Warnings session={session} onOpen={() => setSettingsOpen(true)} />
          <Transcript conversation={conversation} session={session} seq={seq} />
          <Dock
            session={session}
            mayBeWorking={conversation.mayBeWorking.value}
            firstApproval={firstApproval}
          />
          {settingsOpen && <SettingsSheet session={session} onClose={() => setSettingsOpen(false)} />}
        </>
      )}
    </>
  );
}

/** A branch comes first, because the end of the line may be cut off. */
const whereabouts = ({ agent, cwd, worktree }: Session) =>
  worktree ? [worktree.branch, agentName(agent)] : [agentName(agent), baseName(cwd)];
