import { useState } from "preact/hooks";
import { Caveat } from "../agents/AgentNotes";
import { actsUnasked } from "../agents/modes";
import { api } from "../api/client";
import type { Session } from "../api/types";
import { t } from "../i18n";
import { agentName, findAgent } from "../state/overview";
import { Callout } from "../ui/Callout";
import { Sheet } from "../ui/Sheet";
import { useAction } from "../ui/useAction";
import { Release } from "./Release";

export function SettingsSheet({ session, onClose }: { session: Session; onClose(): void }) {
  const [error, setError] = useState("");
  const { busy, run } = useAction(setError);
  const agent = findAgent(session.agent);
  const hasProcess = session.status !== "asleep" && session.status !== "failed";

  return (
    <Sheet title={session.title ?? t.session.untitled} onClose={onClose}>
      <dl class="facts">
        <dt>{t.agent}</dt>
        <dd>{agentName(session.agent)}</dd>
        <dt>{t.folder}</dt>
        <dd class="path">{session.cwd}</dd>
      </dl>
      {session.options.map((option) => (
        <div key={option.id} class="field">
          <label for={`option-${option.id}`}>
            {option.category === "mode" ? t.session.mode : option.name}
          </label>
          {/* It shows the agent's value, so a choice that the agent refuses falls back by itself. */}
          <select
            id={`option-${option.id}`}
            value={option.value}
            onChange={({ currentTarget: { value } }) => run(() => api.choose(session.id, option.id, value))}
          >
            {option.choices.map((choice) => (
              <option key={choice.value} value={choice.value}>
                {actsUnasked(agent, option, choice.value)
                  ? t.session.unaskedChoice(choice.name)
                  : choice.name}
              </option>
            ))}
          </select>
          <p class="detail">{option.choices.find(({ value }) => value === option.value)?.description}</p>
        </div>
      ))}
      {agent && <Caveat agent={agent} />}
      {!agent?.demo && <Release session={session.id} />}
      {error && <Callout tone="danger" title={error} alert />}
      {hasProcess && (
        <>
          <button
            type="button"
            class="button danger large"
            disabled={busy}
            onClick={() => run(() => api.stop(session.id).then(onClose))}
          >
            {t.session.stop}
          </button>
          <p class="detail centered">{t.session.stopDetail}</p>
        </>
      )}
    </Sheet>
  );
}
