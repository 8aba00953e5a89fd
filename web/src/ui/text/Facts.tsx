import { ExactText } from "./ExactText";

/** A name and its value. The value is styled as code, unless `look` is "words". */
export type Fact = [name: string, value: string | null | undefined, look?: "words"];

/** Lists names and their exact values, leaving out those with no value. */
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
