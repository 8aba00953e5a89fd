import { useEffect, useRef, useState } from "preact/hooks";
import type { Attachment } from "../../api/types";
import { api } from "../../data/client";
import { Button } from "../../ui/Button";
import { download } from "../../ui/download";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { useSheet } from "../../ui/useSheet";
import { FileTile } from "./FileTile";
import { usePicture } from "./usePicture";

export function SentAttachments({ session, attachments }: { session: string; attachments?: Attachment[] }) {
  if (!attachments?.length) return null;
  return (
    <ul class="sent-files" aria-label={t.attachments.label}>
      {attachments.map((attachment) => (
        <SentAttachment key={attachment.id} session={session} attachment={attachment} />
      ))}
    </ul>
  );
}

function SentAttachment({ session, attachment }: { session: string; attachment: Attachment }) {
  const { id, name, mimeType, size } = attachment;
  const { ref, seen } = useSeen();
  const read = () => api.attachment(session, id);
  const picture = usePicture(mimeType, read, seen);
  const [broken, setBroken] = useState(false);
  const { busy, run } = useAction();
  const save = () => run(async () => download(await read(), name));
  const view = useSheet((close) => (
    <Sheet title={name} onClose={close}>
      <img class="whole-picture" src={picture} alt={name} />
      <Button look="large" icon="save" label={t.attachments.download} disabled={busy} onClick={save} />
    </Sheet>
  ));

  return (
    <li ref={ref}>
      {picture && !broken ? (
        <button type="button" class="thumbnail" onClick={view}>
          <img src={picture} alt={t.attachments.view(name)} onError={() => setBroken(true)} />
        </button>
      ) : (
        <button type="button" class="file" title={t.attachments.save(name)} disabled={busy} onClick={save}>
          <FileTile name={name} size={size} />
        </button>
      )}
    </li>
  );
}

/** Tells whether the element has been on screen. A photo can be megabytes, so it is fetched only then. */
function useSeen() {
  const ref = useRef<HTMLLIElement>(null);
  const [seen, setSeen] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => {
      if (entries.some(({ isIntersecting }) => isIntersecting)) setSeen(true);
    });
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return { ref, seen };
}
