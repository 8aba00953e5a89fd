import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { loadDraft, newDraft, saveDraft } from "../../data/session/drafts";
import { endComposition } from "../../ui/ime";

/** The field owns its text, because setting it in mid-composition cuts or doubles a Korean syllable. */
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

  /** Sets the field's text from what it holds, and gives that, with any syllable that was being composed. */
  function rewrite(change: (text: string) => string) {
    const element = field.current;
    if (!element) return "";
    endComposition(element);
    const held = element.value;
    element.value = change(held);
    edited(element.value);
    return held;
  }

  /** Takes what another tab has saved. */
  function reload() {
    const saved = loadDraft(key);
    if (field.current) field.current.value = saved.text;
    setDraft(saved);
  }

  return { draft, edited, rewrite, reload };
}
