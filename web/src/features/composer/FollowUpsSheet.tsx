import { useState } from "preact/hooks";
import { Button } from "../../ui/Button";
import { Form } from "../../ui/Form";
import { IconButton } from "../../ui/IconButton";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { EditorButtons } from "../../ui/TextEditor";
import { TextField } from "../../ui/TextField";
import { customFollowUps, type FollowUp, followUps, setFollowUps } from "./savedFollowUps";

export function FollowUpsSheet({ onClose }: { onClose(): void }) {
  const list = followUps.value;
  const [editing, setEditing] = useState<number>();
  const [resetting, setResetting] = useState(false);

  function reset() {
    if (resetting) setFollowUps(null);
    setResetting(!resetting);
  }

  return (
    <Sheet title={t.oneTap.title} onClose={onClose}>
      {editing === undefined ? (
        <>
          <p class="detail">{t.oneTap.lead}</p>
          <ul class="rows">
            {list.map(({ name, text }, index) => (
              <li class="row with-actions">
                <span class="row-text">
                  <strong>{name}</strong>
                  <span class="detail preview">{text}</span>
                </span>
                <IconButton
                  icon="edit"
                  label={`${t.editing.edit}: ${name}`}
                  onClick={() => setEditing(index)}
                />
                <IconButton
                  icon="delete"
                  label={`${t.editing.remove}: ${name}`}
                  onClick={() => setFollowUps(list.toSpliced(index, 1))}
                />
              </li>
            ))}
          </ul>
          <Button look="large" icon="plus" label={t.oneTap.add} onClick={() => setEditing(list.length)} />
          {customFollowUps.value && (
            <button type="button" class={`text-button ${resetting ? "danger" : "quiet"}`} onClick={reset}>
              {resetting ? t.oneTap.confirmReset : t.oneTap.reset}
            </button>
          )}
        </>
      ) : (
        <Editor
          initial={list[editing]}
          onSave={(followUp) => setFollowUps(list.toSpliced(editing, 1, followUp))}
          onClose={() => setEditing(undefined)}
        />
      )}
    </Sheet>
  );
}

type EditorProps = { initial?: FollowUp; onSave(followUp: FollowUp): void; onClose(): void };

function Editor({ initial, onSave, onClose }: EditorProps) {
  const [name, setName] = useState(initial?.name ?? "");
  const [text, setText] = useState(initial?.text ?? "");
  function save() {
    onSave({ name: name.trim(), text: text.trim() });
    onClose();
  }
  return (
    <Form onSubmit={save}>
      <TextField label={t.oneTap.name} initial={name} focused onText={setName} />
      <TextField label={t.oneTap.text} initial={text} rows={4} onText={setText} />
      <EditorButtons disabled={!name.trim() || !text.trim()} onCancel={onClose} />
    </Form>
  );
}
