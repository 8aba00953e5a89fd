import type { Agent } from "../../api/types";
import { Button } from "../../ui/Button";
import { IconButton } from "../../ui/IconButton";
import { AgentNotes } from "../agents/AgentNotes";
import { type ChosenOptions, OptionFields } from "../newSession/OptionFields";
import { words } from "./i18n";

const FEWEST = 2;
const MOST = 4;

export type PlannedAttempt = { key: number; agent: string; options: ChosenOptions };

/** The new attempt gets an agent that has none yet, if there is one. */
function withAnother(attempts: PlannedAttempt[], agents: Agent[]): PlannedAttempt[] {
  const agent = agents.find(({ id }) => !attempts.some((attempt) => attempt.agent === id)) ?? agents[0];
  const key = (attempts.at(-1)?.key ?? 0) + 1;
  return agent ? [...attempts, { key, agent: agent.id, options: {} }] : attempts;
}

export const firstAttempts = (agents: Agent[]) => withAnother(withAnother([], agents), agents);

type Props = { agents: Agent[]; attempts: PlannedAttempt[]; onChange(attempts: PlannedAttempt[]): void };

/** The agents that take part, each with its model and other options. */
export function AttemptFields({ agents, attempts, onChange }: Props) {
  return (
    <div class="stack">
      {attempts.map((attempt, index) => {
        const agent = agents.find(({ id }) => id === attempt.agent);
        const label = words.form.agent(index + 1);
        const change = (part: Partial<PlannedAttempt>) =>
          onChange(attempts.with(index, { ...attempt, ...part }));
        return (
          <fieldset key={attempt.key} class="card stack new-attempt" aria-label={label}>
            <div class="row-line">
              <label class="field">
                {label}
                <select
                  value={attempt.agent}
                  onChange={({ currentTarget }) => change({ agent: currentTarget.value, options: {} })}
                >
                  {agents.map(({ id, name }) => (
                    <option key={id} value={id}>
                      {name}
                    </option>
                  ))}
                </select>
              </label>
              {attempts.length > FEWEST && (
                <IconButton
                  icon="close"
                  label={words.form.remove(index + 1)}
                  onClick={() => onChange(attempts.toSpliced(index, 1))}
                />
              )}
            </div>
            {agent && (
              <>
                <OptionFields
                  key={agent.id}
                  agent={agent}
                  chosen={attempt.options}
                  onChange={(options) => change({ options })}
                />
                <AgentNotes agent={agent} />
              </>
            )}
          </fieldset>
        );
      })}
      {attempts.length < MOST && (
        <Button
          look="small"
          icon="plus"
          label={words.form.add}
          onClick={() => onChange(withAnother(attempts, agents))}
        />
      )}
    </div>
  );
}
