import { useLayoutEffect } from "preact/hooks";
import { t } from "../../ui/i18n";
import { ExactText } from "../../ui/text/ExactText";
import type { Completion } from "./useCompletion";

const LIST = "suggestions";
const idOf = (index: number) => `${LIST}-${index}`;

/** The ARIA attributes that connect a text field to its list of suggestions. */
export const comboboxProps = ({ suggestions, index }: Completion) =>
  suggestions.length ? { "aria-controls": LIST, "aria-activedescendant": idOf(index) } : {};

export function Suggestions({ completion }: { completion: Completion }) {
  const { kind, suggestions, index, answered, failed, choose } = completion;
  useLayoutEffect(() => document.getElementById(idOf(index))?.scrollIntoView({ block: "nearest" }), [index]);
  if (!kind) return null;
  if (!suggestions.length) {
    const note = failed ? t.completion.failed : kind === "files" && answered && t.completion.noFile;
    return note ? <p class="detail centered">{note}</p> : null;
  }
  return (
    <div id={LIST} class="suggestions" role="listbox" aria-label={t.completion[kind]}>
      {suggestions.map((suggestion, position) => (
        <button
          key={suggestion.text}
          id={idOf(position)}
          type="button"
          role="option"
          aria-selected={position === index}
          // Keep the focus in the text field, so that the keyboard stays open.
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => choose(suggestion)}
        >
          <span class="path">
            <ExactText text={suggestion.text} /> <span class="muted">{suggestion.hint}</span>
          </span>
          {suggestion.detail && <span class="detail one-line">{suggestion.detail}</span>}
        </button>
      ))}
    </div>
  );
}
