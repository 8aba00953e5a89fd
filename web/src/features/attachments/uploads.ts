import { signal } from "@preact/signals";
import { ApiError } from "../../api/http";
import { routes } from "../../api/routes";
import { host } from "../../data/host";
import {
  forgetCopies,
  keepCopy,
  MAX_FILE_BYTES,
  mayBePicture,
  uploadCopy,
} from "../../data/session/draftFiles";
import { changeDraft, type DraftFile, draftAt, draftKey } from "../../data/session/drafts";
import { t } from "../../ui/i18n";
import { toast } from "../../ui/Toast";
import { errorMessage } from "../../ui/useAction";

const MAX_COUNT = 10;

// Uploads are kept outside any component, so that they continue when the user navigates away.
const running = new Map<string, AbortController>();

/** Why an upload failed, by the id of its file. */
export const uploadErrors = signal<Record<string, string | undefined>>({});

const filesAt = (key: string) => draftAt(key).peek().files ?? [];

export function attachFiles(session: string, files: File[]) {
  const key = draftKey(session);
  for (const file of files) {
    if (filesAt(key).length >= MAX_COUNT) return toast(t.attachments.tooMany);
    // A picture's size counts only once it is scaled down.
    if (file.size > MAX_FILE_BYTES && !mayBePicture(file)) toast(t.attachments.tooLarge(file.name));
    else {
      const kept = keepCopy(file);
      changeDraft(key, { files: [...filesAt(key), kept] });
      upload(session, kept);
    }
  }
}

export function removeFile(key: string, gone: DraftFile) {
  running.get(gone.id)?.abort();
  changeDraft(key, { files: filesAt(key).filter(({ id }) => id !== gone.id) });
  forgetCopies([gone]);
}

/** Uploads the files that a reload, a closed tab or a lost connection has left unfinished. */
export function resumeUploads(session: string) {
  for (const file of filesAt(draftKey(session))) if (file.pending) upload(session, file);
}

export async function upload(session: string, file: DraftFile) {
  if (running.has(file.id)) return;
  const [key, stop] = [draftKey(session), new AbortController()];
  const report = (error?: string) => {
    uploadErrors.value = { ...uploadErrors.peek(), [file.id]: error };
  };
  // A browser that fails to fetch the code that scales pictures won't try again until the page is reloaded.
  if (host().disconnected.peek()) return report(t.attachments.offline);
  running.set(file.id, stop);
  report();
  try {
    // The host is read now, because the user may have gone to another computer by the time a picture is scaled.
    const uploaded = await uploadCopy(routes(host().http), session, file, stop.signal);
    const files = filesAt(key);
    if (files.some(({ id }) => id === file.id))
      changeDraft(key, { files: files.map((other) => (other.id === file.id ? uploaded : other)) });
  } catch (error) {
    report(error instanceof ApiError ? (fileProblem(error) ?? errorMessage(error)) : t.attachments.offline);
  } finally {
    running.delete(file.id);
  }
}

/** Words the errors that `uploadCopy` raises itself, whose message is the file's name. */
export function fileProblem({ code, message: name }: { code: string; message: string }) {
  if (code === "file_lost") return t.attachments.lost(name);
  return code === "file_too_large" ? t.attachments.tooLarge(name) : undefined;
}
