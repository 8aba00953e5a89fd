import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { changeDraft, draftAt } from "../../data/session/drafts";
import { endComposition } from "../../ui/ime";

/** Keeps a field's text in storage. The field is uncontrolled, as setting it while composing breaks Korean input. */
export function useDraft(key: string, field: RefObject<HTMLTextAreaElement | null>) {
  const stored = draftAt(key);

  // The two differ only at first, and when another tab has changed the draft.
  useLayoutEffect(() => {
    const { text } = stored.peek();
    if (field.current && field.current.value !== text) field.current.value = text;
  }, [stored.value.text]);

  const edited = (text: string) => changeDraft(key, { text });

  /** Replaces the field's text with `change(text)`. Returns the old text, including any half-composed syllable. */
  function rewrite(change: (text: string) => string) {
    const element = field.current;
    if (!element) return "";
    endComposition(element);
    const held = element.value;
    element.value = change(held);
    edited(element.value);
    return held;
  }

  return { draft: stored.value, edited, rewrite };
}
