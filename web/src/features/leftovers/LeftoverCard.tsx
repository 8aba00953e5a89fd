import { useRef, useState } from "preact/hooks";
import { href } from "../../data/route";
import { forgetSession } from "../../data/session/deleted";
import { readCopy } from "../../data/session/draftFiles";
import type { DraftFile } from "../../data/session/drafts";
import { Button } from "../../ui/Button";
import { download } from "../../ui/download";
import { t } from "../../ui/i18n";
import { navigate } from "../../ui/navigation";
import { ScrollBox } from "../../ui/ScrollBox";
import { toast } from "../../ui/Toast";
import { copyText } from "../../ui/text/Copyable";
import { FileTile } from "../attachments/FileTile";
import { words } from "./i18n";
import { leftoverOf, moveToNewSession } from "./leftover";
import "./leftovers.css";

export function LeftoverCard({ session }: { session: string }) {
  const { text, files } = leftoverOf(session);
  const shown = useRef<HTMLParagraphElement>(null);
  const [discarding, setDiscarding] = useState(false);

  async function copy() {
    if (await copyText(text, shown.current)) toast(t.copied);
  }

  function reuse() {
    moveToNewSession(session);
    navigate(href.new);
  }

  return (
    <section class="card stack leftover" aria-label={words.title}>
      <strong>{words.title}</strong>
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
        <Button look="primary" label={words.reuse} onClick={reuse} />
        {text && <Button label={words.copy} onClick={copy} />}
        {discarding ? (
          <Button
            key="confirm"
            look="danger"
            label={words.confirmDiscard}
            onClick={() => forgetSession(session)}
          />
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
