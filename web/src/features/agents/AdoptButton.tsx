import { useState } from "preact/hooks";
import type { Agent, OwnSession } from "../../api/types";
import { api } from "../../data/client";
import { href } from "../../data/route";
import { ActionButton } from "../../ui/ActionButton";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { age, t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { Ticked } from "../../ui/text/DaemonMessage";
import { useAnswer } from "../../ui/useRequest";

const TITLE_CHARS = 120;

const titleOf = (own: OwnSession) => own.title?.slice(0, TITLE_CHARS) || t.session.untitled;

/** Listing its sessions starts the agent, so that waits for a tap. */
export function AdoptButton({ agent }: { agent: Agent }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button look="small" icon="execute" label={t.adopt.open} onClick={() => setOpen(true)} />
      {open && <OwnSessionsSheet agent={agent} onClose={() => setOpen(false)} />}
    </>
  );
}

function OwnSessionsSheet({ agent, onClose }: { agent: Agent; onClose(): void }) {
  const { answer, error, ask } = useAnswer(() => api.ownSessions(agent.id));
  const [chosen, setChosen] = useState<OwnSession>();
  const choose = (own: OwnSession) =>
    own.session ? location.replace(href.session(own.session)) : setChosen(own);

  if (chosen) return <ConfirmSheet agent={agent} own={chosen} onClose={() => setChosen(undefined)} />;
  return (
    <Sheet title={t.adopt.title(agent.name)} onClose={onClose}>
      {!answer && !error && <p class="working">{t.adopt.loading}</p>}
      {error && (
        <>
          <Callout tone="danger" title={t.adopt.failed} alert>
            <Ticked text={error} />
          </Callout>
          <Button look="large" label={t.retry} onClick={ask} />
        </>
      )}
      {answer && <p class="muted">{answer.sessions.length ? t.adopt.lead : t.adopt.none}</p>}
      <div class="rows">
        {answer?.sessions.map((own) => (
          <OwnRow key={own.id} own={own} onChoose={() => choose(own)} />
        ))}
      </div>
    </Sheet>
  );
}

function OwnRow({ own, onChoose }: { own: OwnSession; onChoose(): void }) {
  // The time is the agent's own, and may be anything.
  const when = own.updatedAt && !Number.isNaN(Date.parse(own.updatedAt)) && age(own.updatedAt, Date.now());
  return (
    <button type="button" class="row" onClick={onChoose}>
      <span class="row-text">
        <span class="row-line">
          <strong>{titleOf(own)}</strong>
          {when && <time class="detail">{when}</time>}
        </span>
        <span class="detail">{[own.session && t.adopt.here, own.cwd].filter(Boolean).join(" · ")}</span>
      </span>
    </button>
  );
}

function ConfirmSheet({ agent, own, onClose }: { agent: Agent; own: OwnSession; onClose(): void }) {
  async function adopt() {
    const session = await api.createSession(agent.id, own.cwd, { adopt: own.id });
    location.replace(href.session(session.id));
  }

  return (
    <Sheet title={titleOf(own)} onClose={onClose}>
      <p class="path muted">{own.cwd}</p>
      <Callout tone="waiting" title={t.adopt.warning}>
        {t.adopt.why}
      </Callout>
      <ActionButton label={t.adopt.confirm} action={adopt} />
    </Sheet>
  );
}
