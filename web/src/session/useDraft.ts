import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Draft, loadDraft, newDraft, saveDraft } from "../state/drafts";

/** The field owns its text, because setting it in mid-composition cuts or doubles a Korean syllable. */
export function useDraft(session: string, field: RefObject<HTMLTextAreaElement | null>) {
  const [restored] = useState(() => loadDraft(session));
  const [draft, setDraft] = useState(restored);
  const composing = useRef(false);

  useLayoutEffect(() => {
    const element = field.current;
    if (!element) return;
    element.value = restored.text;
    element.addEventListener("compositionstart", () => {
      composing.current = true;
    });
    element.addEventListener("compositionend", () => {
      composing.current = false;
    });
  }, [field, restored]);

  function edited(text: string) {
    const next = newDraft(text);
    saveDraft(session, next);
    setDraft(next);
  }

  /** Removes what was sent, and keeps whatever has been typed since. */
  function sent({ id, text }: Draft) {
    const element = field.current;
    if (!element) {
      if (loadDraft(session).id === id) saveDraft(session, newDraft(""));
      return;
    }
    if (composing.current) {
      // Losing focus is the one way to end a composition.
      element.blur();
      element.focus();
    }
    if (element.value.startsWith(text)) element.value = element.value.slice(text.length).trimStart();
    edited(element.value);
  }

  return { draft, edited, sent };
}
