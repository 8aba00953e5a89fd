import { useState } from "preact/hooks";
import type { Agent, AgentSession } from "../../api/types";
import { href } from "../../data/route";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { formatAge, lookUp, t } from "../../ui/i18n";
import { navigate } from "../../ui/navigation";
import { Sheet } from "../../ui/Sheet";
import { DaemonMessage } from "../../ui/text/DaemonMessage";
import { useAction } from "../../ui/useAction";
import { useRequest } from "../../ui/useRequest";
import { AdoptSheet, adopt, titleOf } from "./AdoptSheet";
import { adoptionApi } from "./api";
import { words } from "./i18n";

const show = (session: string) => navigate(href.session(session), { replace: true });

/** Continues a session that began in the agent's terminal. Listing those starts the agent, so it waits for a tap. */
export function AdoptButton({ agent }: { agent: Agent }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button look="small" icon="execute" label={words.open} onClick={() => setOpen(true)} />
      {open && <AgentSessionsSheet agent={agent} onClose={() => setOpen(false)} />}
    </>
  );
}

function AgentSessionsSheet({ agent, onClose }: { agent: Agent; onClose(): void }) {
  const { data, error, retry } = useRequest(() => adoptionApi().list(agent.id));
  const [chosen, setChosen] = useState<AgentSession>();
  const { run } = useAction();

  async function choose(own: AgentSession) {
    if (!own.session || own.openness !== "closed") return setChosen(own);
    const { session, openness } = await adopt(agent.id, own, false);
    if (session === undefined) setChosen({ ...own, openness });
    else show(session);
  }

  if (chosen) {
    return <AdoptSheet agent={agent.id} own={chosen} onAdopted={show} onClose={() => setChosen(undefined)} />;
  }
  return (
    <Sheet title={words.title(agent.name)} onClose={onClose}>
      {!data && !error && <p class="working">{words.loading}</p>}
      {error && (
        <>
          <Callout tone="danger" title={words.failed} alert>
            <DaemonMessage text={error} />
          </Callout>
          <Button look="large" label={t.retry} onClick={retry} />
        </>
      )}
      {data && <p class="muted">{data.sessions.length ? words.lead : words.none}</p>}
      <div class="rows">
        {data?.sessions.map((own) => (
          <AgentSessionRow key={own.id} own={own} onChoose={() => run(() => choose(own))} />
        ))}
      </div>
    </Sheet>
  );
}

function AgentSessionRow({ own, onChoose }: { own: AgentSession; onChoose(): void }) {
  // The timestamp comes from the agent, and may not be a valid date.
  const when =
    own.updatedAt && !Number.isNaN(Date.parse(own.updatedAt)) && formatAge(own.updatedAt, Date.now());
  const details = [lookUp(words.marks, own.openness), own.session && words.here, own.cwd];
  return (
    <button type="button" class="row" onClick={onChoose}>
      <span class="row-text">
        <span class="row-line">
          <strong>{titleOf(own)}</strong>
          {when && <time class="detail">{when}</time>}
        </span>
        <span class="detail">{details.filter(Boolean).join(" · ")}</span>
      </span>
    </button>
  );
}
