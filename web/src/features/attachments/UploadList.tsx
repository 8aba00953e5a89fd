import { api } from "../../data/client";
import { IconButton } from "../../ui/IconButton";
import { t } from "../../ui/i18n";
import { FileTile } from "./FileTile";
import { type Upload, uploadsOf } from "./uploads";
import { usePicture } from "./usePicture";

export function UploadList({ session }: { session: string }) {
  const all = uploadsOf(session).all.value;
  if (!all.length) return null;
  return (
    <ul class="uploads" aria-label={t.attachments.label}>
      {all.map((upload) => (
        <Row key={upload.key} session={session} upload={upload} />
      ))}
    </ul>
  );
}

function Row({ session, upload }: { session: string; upload: Upload }) {
  const uploads = uploadsOf(session);
  const { key, file, attachment, error } = upload;
  const { name = "", size = 0 } = file ?? attachment ?? {};
  const picture = usePicture(
    file?.type ?? attachment?.mimeType ?? "",
    () => file ?? api.attachment(session, key),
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
      <FileTile name={name} size={size} picture={picture} state={attachment ? undefined : state} />
      {error && <IconButton icon="retry" label={t.retry} onClick={() => uploads.start(upload)} />}
      <IconButton icon="close" label={t.attachments.remove(name)} onClick={() => uploads.remove([upload])} />
    </li>
  );
}
