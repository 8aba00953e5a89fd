import { api } from "../../data/client";
import { readCopy } from "../../data/session/draftFiles";
import { type DraftFile, draftAt, draftKey, TASK_KEY } from "../../data/session/drafts";
import { IconButton } from "../../ui/IconButton";
import { t } from "../../ui/i18n";
import { FileTile } from "./FileTile";
import { removeFile, upload, uploadErrors } from "./uploads";
import { usePicture } from "./usePicture";

/** Lists the files of a session's draft. With no session, they are the next new session's, and wait for its start. */
export function UploadList({ session }: { session?: string }) {
  const key = session ? draftKey(session) : TASK_KEY;
  const { files } = draftAt(key).value;
  if (!files?.length) return null;
  return (
    <ul class="uploads" aria-label={t.attachments.label}>
      {files.map((file) => (
        <Row
          key={file.copy ?? file.id}
          session={session}
          file={file}
          onRemove={() => removeFile(key, file)}
        />
      ))}
    </ul>
  );
}

function Row({ session, file, onRemove }: { session?: string; file: DraftFile; onRemove(): void }) {
  const { id, name, size, mimeType, pending } = file;
  const error = session && pending && uploadErrors.value[id];
  const picture = usePicture(
    mimeType,
    async () => (await readCopy(file)) ?? api.attachment(session ?? "", id),
  );
  const state = error ? (
    <span class="failure" role="alert">
      {error}
    </span>
  ) : (
    <span class="working">{t.attachments.uploading}</span>
  );
  return (
    <li class="file">
      <FileTile name={name} size={size} picture={picture} state={session && pending ? state : undefined} />
      {error && <IconButton icon="retry" label={t.retry} onClick={() => upload(session, file)} />}
      <IconButton icon="close" label={t.attachments.remove(name)} onClick={onRemove} />
    </li>
  );
}
