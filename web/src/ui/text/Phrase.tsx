import { ExactText } from "./ExactText";

type Props = { text: string; values: Record<string, string | null | undefined> };

/** Shows a translated sentence, with each `{name}` replaced by that value and styled as code. */
export function Phrase({ text, values }: Props) {
  // The odd parts are the names of placeholders.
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
