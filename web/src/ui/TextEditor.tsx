import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Button } from "./Button";
import { Form } from "./Form";
import { t } from "./i18n";
import { TextField } from "./TextField";

type Props = {
  label: string;
  initial: string;
  rows?: number;
  /** Allows saving empty text, as for a prompt that has attachments. */
  mayBeEmpty?: boolean;
  busy?: boolean;
  action?: string;
  onText?(text: string): void;
  onSave(text: string): void;
  onCancel(): void;
  children?: ComponentChildren;
};

export function TextEditor({
  label,
  initial,
  rows,
  mayBeEmpty,
  busy,
  action,
  onText,
  onSave,
  onCancel,
  children,
}: Props) {
  const [text, setText] = useState(initial);
  function edit(typed: string) {
    setText(typed);
    onText?.(typed);
  }
  return (
    <Form onSubmit={() => onSave(text)}>
      <TextField label={label} initial={initial} rows={rows} focused onText={edit} />
      {children}
      <EditorButtons action={action} disabled={busy || !(mayBeEmpty || text.trim())} onCancel={onCancel} />
    </Form>
  );
}

type ButtonProps = { action?: string; disabled: boolean; onCancel(): void };

export function EditorButtons({ action = t.editing.save, disabled, onCancel }: ButtonProps) {
  return (
    <div class="button-pair">
      <Button look="large" label={t.editing.cancel} onClick={onCancel} />
      <Button type="submit" look="primary large" label={action} disabled={disabled} />
    </div>
  );
}
