import type { Session } from "../../api/types";
import { href } from "../../data/route";
import { useFilesRevision } from "../../data/session/useFilesRevision";
import { Button, LinkButton } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { translated } from "../../ui/i18n/daemon";
import { StatusLabel } from "../../ui/StatusLabel";
import { money } from "../../ui/text/money";
import { useNow } from "../../ui/useNow";
import { useResource } from "../../ui/useResource";
import { branchChanges } from "../changes/branchChanges";
import { LineCounts } from "../changes/LineCounts";
import { CheckLabel } from "../jobs/CheckLabel";
import { useCheckCommand } from "../jobs/useCheckCommand";
import type { NamedAttempt } from "./attemptName";
import { words } from "./i18n";

const UNKNOWN = "—";

type Props = { attempt: NamedAttempt; readAt: number; onKeep(): void };

export function AttemptCard({ attempt: { session, name, workingSeconds }, readAt, onKeep }: Props) {
  const { id, status, check, usage, activity, activityWording, title } = session;
  const { command } = useCheckCommand(session);
  const isWaiting = status === "waiting" || status === "failed";
  return (
    <section class="card attempt" aria-label={name}>
      <div class="row-line">
        <h2>{name}</h2>
        <span class="detail">
          <StatusLabel status={status} />
        </span>
      </div>
      <dl>
        <div>
          <dt>{words.check}</dt>
          <dd>{check ? <CheckLabel job={check} /> : command === null ? words.noCheck : UNKNOWN}</dd>
        </div>
        <div>
          <dt>{t.changes.title}</dt>
          <dd>{session.worktree ? <Size session={session} /> : UNKNOWN}</dd>
        </div>
        <div>
          <dt>{words.time}</dt>
          <dd>
            {status === "running" ? <Clock seconds={workingSeconds} at={readAt} /> : duration(workingSeconds)}
          </dd>
        </div>
        <div>
          <dt>{t.usage.cost}</dt>
          <dd>{usage?.cost ? money(usage.cost.amount, usage.cost.currency) : words.noCost}</dd>
        </div>
      </dl>
      {activity && activity !== title && (
        <p class="detail one-line">{translated(activity, activityWording)}</p>
      )}
      <div class="button-pair">
        <LinkButton look={isWaiting ? "small primary" : "small"} label={words.open} href={href.session(id)} />
        <Button look="small" icon="check" label={words.keep} onClick={onKeep} />
      </div>
    </section>
  );
}

function Size({ session: { id } }: { session: Session }) {
  const revision = useFilesRevision(id);
  const { data, error } = useResource(() => branchChanges(id), [revision]);
  if (!data) return error ? UNKNOWN : t.loading;
  if (!data.files.length) return t.changes.none;
  const total = (count: "added" | "removed") => data.files.reduce((sum, file) => sum + file[count], 0);
  return (
    <>
      {t.changes.files(data.files.length + data.more)}{" "}
      <LineCounts added={total("added")} removed={total("removed")} />
    </>
  );
}

function Clock({ seconds, at }: { seconds: number; at: number }) {
  return duration(seconds + Math.max(0, Math.floor((useNow(1_000) - at) / 1_000)));
}

const duration = (seconds: number) =>
  words.duration(Math.floor(seconds / 3_600), Math.floor(seconds / 60) % 60, seconds % 60);
