import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { readCopy } from "../../data/session/draftFiles";
import type { DraftFile } from "../../data/session/drafts";
import { Button } from "../../ui/Button";
import { download } from "../../ui/download";
import { t } from "../../ui/i18n";
import { ScrollBox } from "../../ui/ScrollBox";
import { toast } from "../../ui/Toast";
import { copyText } from "../../ui/text/Copyable";
import { FileTile } from "../attachments/FileTile";
import { words } from "./i18n";
import "./leftovers.css";

type Props = {
  title: string;
  detail?: string;
  text: string;
  files: DraftFile[];
  /** The button that leads to a place where it can still be sent. */
  action: ComponentChildren;
  onDiscard(): void;
};

/** Shows what was written and can't be sent from where it was, so that the user can copy or discard it. */
export function UnsentCard({ title, detail, text, files, action, onDiscard }: Props) {
  const shown = useRef<HTMLParagraphElement>(null);
  const [discarding, setDiscarding] = useState(false);

  async function copy() {
    if (await copyText(text, shown.current)) toast(t.copied);
  }

  return (
    <section class="card stack leftover" aria-label={title}>
      <strong>{title}</strong>
      {detail && <p class="detail">{detail}</p>}
      {text && (
        <ScrollBox class="leftover-text">
          <p ref={shown} class="plain">
            {text}
          </p>
        </ScrollBox>
      )}
      {files.map((file) => (
        <button
          key={file.id}
          type="button"
          class="file"
          title={t.attachments.save(file.name)}
          onClick={() => save(file)}
        >
          <FileTile name={file.name} size={file.size} />
        </button>
      ))}
      <div class="button-pair">
        {action}
        {text && <Button label={words.copy} onClick={copy} />}
        {discarding ? (
          <Button key="confirm" look="danger" label={words.confirmDiscard} onClick={onDiscard} />
        ) : (
          <Button key="ask" label={words.discard} onClick={() => setDiscarding(true)} />
        )}
      </div>
    </section>
  );
}

async function save(file: DraftFile) {
  const copy = await readCopy(file);
  if (copy) download(copy, copy.name);
  else toast(t.attachments.lost(file.name));
}
