import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { loadDraft, newDraft, saveDraft } from "../../data/session/drafts";
import { endComposition } from "../../ui/ime";

/** Keeps a field's text in storage. The field is uncontrolled, as setting it while composing breaks Korean input. */
export function useDraft(key: string, field: RefObject<HTMLTextAreaElement | null>) {
  const [draft, setDraft] = useState(() => loadDraft(key));

  useLayoutEffect(() => {
    if (field.current) field.current.value = draft.text;
  }, []);

  function edited(text: string) {
    const next = { ...loadDraft(key), ...newDraft(text) };
    saveDraft(key, next);
    setDraft(next);
  }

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

  /** Loads the draft again, after another tab has saved it. */
  function reload() {
    const saved = loadDraft(key);
    if (field.current) field.current.value = saved.text;
    setDraft(saved);
  }

  return { draft, edited, rewrite, reload };
}
