import { useState } from "preact/hooks";
import type { Agent, AgentSession } from "../../api/types";
import { api } from "../../data/client";
import { href } from "../../data/route";
import { ActionButton } from "../../ui/ActionButton";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { formatAge, t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { DaemonMessage } from "../../ui/text/DaemonMessage";
import { useRequest } from "../../ui/useRequest";

const TITLE_CHARS = 120;

const titleOf = (own: AgentSession) => own.title?.slice(0, TITLE_CHARS) || t.session.untitled;

/** Continues a session that began in the agent's terminal. Listing those starts the agent, so it waits for a tap. */
export function AdoptButton({ agent }: { agent: Agent }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button look="small" icon="execute" label={t.adopt.open} onClick={() => setOpen(true)} />
      {open && <AgentSessionsSheet agent={agent} onClose={() => setOpen(false)} />}
    </>
  );
}

function AgentSessionsSheet({ agent, onClose }: { agent: Agent; onClose(): void }) {
  const { data, error, retry } = useRequest(() => api.agentSessions(agent.id));
  const [chosen, setChosen] = useState<AgentSession>();
  const choose = (own: AgentSession) =>
    own.session ? location.replace(href.session(own.session)) : setChosen(own);

  if (chosen) return <ConfirmSheet agent={agent} own={chosen} onClose={() => setChosen(undefined)} />;
  return (
    <Sheet title={t.adopt.title(agent.name)} onClose={onClose}>
      {!data && !error && <p class="working">{t.adopt.loading}</p>}
      {error && (
        <>
          <Callout tone="danger" title={t.adopt.failed} alert>
            <DaemonMessage text={error} />
          </Callout>
          <Button look="large" label={t.retry} onClick={retry} />
        </>
      )}
      {data && <p class="muted">{data.sessions.length ? t.adopt.lead : t.adopt.none}</p>}
      <div class="rows">
        {data?.sessions.map((own) => (
          <AgentSessionRow key={own.id} own={own} onChoose={() => choose(own)} />
        ))}
      </div>
    </Sheet>
  );
}

function AgentSessionRow({ own, onChoose }: { own: AgentSession; onChoose(): void }) {
  // The timestamp comes from the agent, and may not be a valid date.
  const when =
    own.updatedAt && !Number.isNaN(Date.parse(own.updatedAt)) && formatAge(own.updatedAt, Date.now());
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

function ConfirmSheet({ agent, own, onClose }: { agent: Agent; own: AgentSession; onClose(): void }) {
  async function adopt() {
    const session = await api.createSession(agent.id, own.cwd, own.id);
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
