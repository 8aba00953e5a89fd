import type { Attempt } from "../../api/types";
import { agentName } from "../../data/computer/current";

export type NamedAttempt = Attempt & { name: string };

/** Names each attempt by its agent and model. If two would have the same name, they are numbered. */
export function withNames(attempts: Attempt[]): NamedAttempt[] {
  const names = attempts.map(({ session: { agent, options } }) => {
    const model = options.find(({ category }) => category === "model");
    const modelName = model?.choices.find(({ value }) => value === model.value)?.name ?? model?.value;
    return [agentName(agent), modelName].filter(Boolean).join(" · ");
  });
  return attempts.map((attempt, index) => {
    const name = names[index] ?? "";
    const isShared = names.indexOf(name) !== names.lastIndexOf(name);
    return { ...attempt, name: isShared ? `${name} (${index + 1})` : name };
  });
}
