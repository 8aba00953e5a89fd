import { ExactText } from "./ExactText";

type Props = { text: string; values: Record<string, string | null | undefined> };

/** A sentence of the dictionary, with each `{name}` in it replaced by that value, set as code. */
export function Phrase({ text, values }: Props) {
  // Every second part is a name.
  return text.split(/\{(\w+)\}/).map((part, index) =>
    index % 2 ? (
      <code class="term">
        <ExactText text={values[part] ?? "…"} />
      </code>
    ) : (
      part
    ),
  );
}
