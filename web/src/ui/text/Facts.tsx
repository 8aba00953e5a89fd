import { ExactText } from "./ExactText";

/** A value is set as code, unless it is said to be words. */
export type Fact = [name: string, value: string | null | undefined, look?: "words"];

/** Names and their exact values. One with no value is left out. */
export function Facts({ facts }: { facts: Fact[] }) {
  const known = facts.filter(([, value]) => value);
  if (!known.length) return null;
  return (
    <dl class="facts">
      {known.map(([name, value, look]) => (
        <>
          <dt>{name}</dt>
          <dd class={look ? undefined : "path plain"}>
            <ExactText text={value ?? ""} />
          </dd>
        </>
      ))}
    </dl>
  );
}
