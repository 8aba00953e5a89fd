import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "./Icon";
import { t } from "./i18n";

/** An event sent to the document when a sheet closes and uncovers the page. `useTapGuard` listens for it. */
export const UNCOVERED = "uncovered";

type Props = { title: string; onClose(): void; children: ComponentChildren };

export function Sheet({ title, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const close = () => dialog.current?.close();
  useLayoutEffect(() => {
    dialog.current?.showModal();
    return () => void document.dispatchEvent(new Event(UNCOVERED));
  }, []);
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: this is the backdrop, and Escape closes a dialog natively
    <dialog
      ref={dialog}
      class="sheet"
      aria-label={title}
      onClose={onClose}
      onClick={(event) => event.target === dialog.current && close()}
    >
      <div class="stack">
        <div class="sheet-head">
          <h2>{title}</h2>
          <button type="button" class="icon-button" aria-label={t.close} onClick={close}>
            <Icon name="close" />
          </button>
        </div>
        {children}
      </div>
    </dialog>
  );
}
