import { type ComponentChildren, createPortal } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "./Button";
import { Icon } from "./Icon";
import { t } from "./i18n";
import { type OpenSheet, openSheets } from "./openSheets";
import { hasEditedField, hasUnsavedText, noteEdit } from "./unsavedInput";

/** An event sent to the document when a sheet closes and uncovers the page. `useTapGuard` listens for it. */
export const UNCOVERED = "uncovered";

type Props = {
  title: string;
  /**
   * Whether closing would lose the user's input. By default only typed text counts. Set it for a form with other
   * changes, or whose text is kept elsewhere.
   */
  unsaved?: boolean;
  /** It must stop rendering this sheet. */
  onClose(): void;
  children: ComponentChildren;
};

/** A modal sheet. If whatever opens it may disappear meanwhile, open it with `useSheet`. */
export function Sheet({ title, unsaved, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [isAsking, setAsking] = useState(false);
  const pressedOutside = useRef(false);

  const isUnsaved = () => unsaved ?? (dialog.current !== null && hasUnsavedText(dialog.current));
  const dismiss = () => (isUnsaved() ? setAsking(true) : onClose());
  function close() {
    setAsking(false);
    onClose();
  }
  const latest = useRef({ isUnsaved, dismiss, close });
  latest.current = { isUnsaved, dismiss, close };

  useLayoutEffect(() => {
    const element = dialog.current;
    const sheet: OpenSheet = {
      address: location.href,
      isUnsaved: () => latest.current.isUnsaved(),
      dismiss: () => latest.current.dismiss(),
      close: () => latest.current.close(),
    };
    element?.showModal();
    openSheets.value = [...openSheets.peek(), sheet];
    return () => {
      openSheets.value = openSheets.peek().filter((other) => other !== sheet);
      // This gives the focus back to whatever opened the sheet.
      element?.close();
      document.dispatchEvent(new Event(UNCOVERED));
    };
  }, []);

  /** Escape and Android's Back send `cancel`. A file picker inside the sheet sends one too. */
  function onCancel(event: Event) {
    if (event.target !== dialog.current) return;
    event.preventDefault();
    dismiss();
  }

  function onBackdropClick({ target }: MouseEvent) {
    // A drag that began inside, as when selecting text, also ends in a click on the dialog.
    if (!dialog.current || target !== dialog.current || !pressedOutside.current) return;
    if (!(unsaved ?? (isUnsaved() || hasEditedField(dialog.current)))) onClose();
  }

  // In the body, no ancestor can hide the sheet while it keeps the rest of the page inert.
  return createPortal(
    // biome-ignore lint/a11y/useKeyWithClickEvents: this is the backdrop, and Escape closes a dialog natively
    <dialog
      ref={dialog}
      class="sheet"
      aria-label={title}
      onCancel={onCancel}
      // A browser lets a page refuse only one Escape in a row, and closes the dialog at the next.
      onClose={() => dialog.current?.isConnected && dialog.current.showModal()}
      onInput={({ target }) => {
        noteEdit(target as Element);
        setAsking(false);
      }}
      onPointerDown={({ target }) => {
        pressedOutside.current = target === dialog.current;
      }}
      onClick={onBackdropClick}
    >
      <div class="stack">
        <div class="sheet-head">
          <h2>{title}</h2>
          <button type="button" class="icon-button" aria-label={t.close} onClick={close}>
            <Icon name="close" />
          </button>
        </div>
        {isAsking && <DiscardQuestion onKeep={() => setAsking(false)} onDiscard={close} />}
        {children}
      </div>
    </dialog>,
    document.body,
  );
}

function DiscardQuestion({ onKeep, onDiscard }: { onKeep(): void; onDiscard(): void }) {
  const box = useRef<HTMLDivElement>(null);
  // The focus also scrolls a long sheet back to the question.
  useLayoutEffect(() => box.current?.querySelector("button")?.focus(), []);
  return (
    <div ref={box} class="stack" role="alert">
      <strong class="caution">{t.unsavedSheet.question}</strong>
      <div class="button-pair">
        <Button label={t.unsavedSheet.keep} onClick={onKeep} />
        <Button look="danger" label={t.unsavedSheet.discard} onClick={onDiscard} />
      </div>
    </div>
  );
}
