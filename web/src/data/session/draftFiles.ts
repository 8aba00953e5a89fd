import { createStore, delMany, get, set } from "idb-keyval";
import { ApiError } from "../../api/http";
import type { Api } from "../../api/routes";
import { type DraftFile, draftAt, randomId, TASK_KEY } from "./drafts";

// The browser keeps a copy of each attached file until its message is confirmed. A reload can then finish the upload,
// and the file outlives a session that is deleted meanwhile.

export const MAX_FILE_BYTES = 20 * 1024 * 1024;

const store = createStore("longleash-files", "copies");
/** The files that this page was given. They are all there is if the browser forbids storage or has no room left. */
const inMemory = new Map<string, File>();

export const mayBePicture = ({ type, name }: File) =>
  type.startsWith("image/") || /\.(jpe?g|png|webp|hei[cf]|avif)$/i.test(name);

export function keepCopy(file: File): DraftFile {
  const copy = randomId();
  inMemory.set(copy, file);
  // The bytes are stored, because Safari can't always store a file, and a phone may withdraw one that was picked.
  file
    .arrayBuffer()
    .then((bytes) =>
      inMemory.has(copy) ? set(copy, { bytes, name: file.name, type: file.type }, store) : undefined,
    )
    .catch(() => {});
  return { id: copy, copy, pending: true, name: file.name, mimeType: file.type, size: file.size };
}

export async function readCopy({ copy = "" }: DraftFile) {
  try {
    const kept = await get<{ bytes: ArrayBuffer; name: string; type: string }>(copy, store);
    if (kept) return new File([kept.bytes], kept.name, { type: kept.type });
  } catch {}
  return inMemory.get(copy);
}

/** A copy stays if the draft of the next new session has taken it over. */
export async function forgetCopies(files: DraftFile[] = []) {
  const reused = draftAt(TASK_KEY)
    .peek()
    .files?.map(({ copy }) => copy);
  const copies = files.flatMap(({ copy }) => (copy && !reused?.includes(copy) ? copy : []));
  for (const copy of copies) inMemory.delete(copy);
  try {
    if (copies.length) await delMany(copies, store);
  } catch {}
}

/** Uploads the browser's copy of a file. A picture is first scaled down to what models accept. */
export async function uploadCopy(api: Api, session: string, file: DraftFile, signal?: AbortSignal) {
  const original = await readCopy(file);
  if (!original) throw new ApiError("file_lost", file.name);
  const sent = mayBePicture(original)
    ? await (await import("./scalePicture")).scalePicture(original)
    : original;
  if (sent.size > MAX_FILE_BYTES) throw new ApiError("file_too_large", file.name);
  return { ...(await api.upload(session, sent, signal)), copy: file.copy };
}
