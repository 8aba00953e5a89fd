import { useId, useState } from "preact/hooks";
import type { Agent, AgentOption } from "../../api/types";
import { sessions } from "../../data/computer/current";
import { Button } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { useResource } from "../../ui/useResource";
import { choiceName } from "../agents/modes";
import { startApi } from "./api";
import { words } from "./i18n";
import "./newSession.css";

/** The values to select, by each option's id. An option that is left out keeps its default. */
export type ChosenOptions = Record<string, string>;

type Props = { agent: Agent; chosen: ChosenOptions; onChange(chosen: ChosenOptions): void };

/** An agent's model, mode and other options. Give it the agent's id as its `key`. */
export function OptionFields(props: Props) {
  const [isWanted, setWanted] = useState(Object.keys(props.chosen).length > 0);
  // If no session has told its options, the agent must be started to ask it, and so that waits for a tap.
  const isKnown = sessions.value?.some(({ agent, options }) => agent === props.agent.id && options.length);
  if (isWanted || isKnown) return <LoadedFields {...props} />;
  return <Button look="small" icon="sliders" label={words.options.choose} onClick={() => setWanted(true)} />;
}

function LoadedFields(props: Props) {
  const { data, error, reload } = useResource(() => startApi().options(props.agent.id), []);
  if (error) return <LoadingOrError error={error} onRetry={reload} />;
  if (!data) return <p class="working detail">{words.options.asking}</p>;
  if (!data.options.length) return <p class="detail">{words.options.none}</p>;
  return (
    <div class="option-fields">
      {data.options.map((option) => (
        <OptionField key={option.id} option={option} {...props} />
      ))}
    </div>
  );
}

function OptionField({ option, agent, chosen, onChange }: Props & { option: AgentOption }) {
  const id = useId();
  const { [option.id]: value, ...others } = chosen;
  const current = option.choices.find((choice) => choice.value === value);
  const name =
    option.category === "model"
      ? words.options.model
      : option.category === "mode"
        ? t.session.mode
        : option.name;
  return (
    <div class="field">
      <label for={id}>{option.category === "mode" ? t.session.mode : name}</label>
      <select
        id={id}
        onChange={({ currentTarget }) => {
          const choice = option.choices[currentTarget.selectedIndex - 1];
          onChange(choice ? { ...others, [option.id]: choice.value } : others);
        }}
      >
        <option selected={!current}>{words.options.default}</option>
        {option.choices.map((choice) => (
          <option key={choice.value} value={choice.value} selected={choice === current}>
            {choiceName(agent, option, choice)}
          </option>
        ))}
      </select>
      {current?.description && <p class="detail">{current.description}</p>}
    </div>
  );
}
