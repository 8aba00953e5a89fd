import type { ComponentChildren, JSX, RefObject } from "preact";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { isImeKey } from "../../ui/ime";

/** The field is sized by a hidden copy of its text, and this many characters reach its maximum height. */
const SIZING_CHARS = 2_000;

const hasKeyboard = matchMedia("(pointer: fine)");

type Props = JSX.IntrinsicElements["textarea"] & {
  field: RefObject<HTMLTextAreaElement | null>;
  text: string;
  canSend: boolean;
  onSend(): void;
  /** Returns true if it handled the key, as the list of suggestions does. The field then ignores the key. */
  interceptKey?(event: KeyboardEvent): boolean;
  /** A button to show inside the field. */
  children?: ComponentChildren;
};

/** A text field that grows with its content, and its Send button. */
export function MessageField({ field, text, canSend, onSend, interceptKey, children, ...textarea }: Props) {
  function onKeyDown(event: KeyboardEvent) {
    if (isImeKey(event)) return;
    if (interceptKey?.(event)) return event.preventDefault();
    if (event.key !== "Enter") return;
    if (event.shiftKey || !(hasKeyboard.matches || event.metaKey || event.ctrlKey)) return;
    event.preventDefault();
    if (canSend) onSend();
  }

  return (
    <>
      <div class="grow" data-text={text.slice(0, SIZING_CHARS)}>
        <textarea ref={field} rows={1} aria-label={t.composer.label} onKeyDown={onKeyDown} {...textarea} />
        {children}
      </div>
      <button
        type="button"
        class="round primary"
        aria-label={t.composer.send}
        disabled={!canSend}
        onClick={onSend}
      >
        <Icon name="up" />
      </button>
    </>
  );
}
