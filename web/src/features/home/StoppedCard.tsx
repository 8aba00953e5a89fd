import type { StoppedSession } from "../../data/computer/computers";
import { projectOf } from "../../data/projectOf";
import { Icon } from "../../ui/Icon";
import { formatAge, t } from "../../ui/i18n";
import { baseName } from "../../ui/text/path";
import { SetupCard } from "../jobs/SetupCard";
import { ResumeOffer } from "../resume/ResumeOffer";

type Props = StoppedSession & { place: string; now: number };

/** A session in the inbox that stopped before its work was done. */
export function StoppedCard({ computer, session, attention, place, now }: Props) {
  const origin = [
    computer.label.value,
    computer.disconnected.value && t.computers.offline,
    computer.agentName(session.agent),
    baseName(projectOf(session)),
    formatAge(session.activeAt, now),
  ];
  const link = (
    <a class="row-line" href={computer.href.session(session.id)}>
      <span class="row-text">
        <span class="one-line">{session.title ?? t.session.untitled}</span>
        <span class="detail one-line">{origin.filter(Boolean).join(" · ")}</span>
      </span>
      <Icon name="forward" />
    </a>
  );
  return session.setup ? (
    <SetupCard http={computer.http} session={session.id} job={session.setup} place={place}>
      {link}
    </SetupCard>
  ) : (
    <ResumeOffer api={computer.api} session={session.id} attention={attention} place={place}>
      {link}
    </ResumeOffer>
  );
}
