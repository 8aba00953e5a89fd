import { type Signal, signal } from "@preact/signals";
import { ApiError } from "../../api/http";
import type { Attachment } from "../../api/types";
import { api } from "../../data/client";
import { draftKey, loadDraft, randomId, saveDraft } from "../../data/session/drafts";
import { t } from "../../ui/i18n";
import { toast } from "../../ui/Toast";
import { errorMessage } from "../../ui/useAction";

const MAX_BYTES = 20 * 1024 * 1024;
const MAX_COUNT = 10;

/** A file attached to the next prompt. It is still uploading until it has an `attachment` or an `error`. */
export type Upload = {
  key: string;
  file?: File;
  attachment?: Attachment;
  error?: string;
  stop?: AbortController;
};

const uploaded = (attachment: Attachment): Upload => ({ key: attachment.id, attachment });

/** A session's uploads. They are kept outside any component, so that they continue when the user navigates away. */
class Uploads {
  readonly all: Signal<Upload[]>;

  constructor(private session: string) {
    this.all = signal((loadDraft(draftKey(session)).files ?? []).map(uploaded));
  }

  get attachments() {
    return this.all.value.flatMap(({ attachment }) => attachment ?? []);
  }

  add(files: File[]) {
    for (const file of files) {
      if (this.all.value.length >= MAX_COUNT) return toast(t.attachments.tooMany);
      if (file.size > MAX_BYTES) toast(t.attachments.tooLarge(file.name));
      else {
        const upload = { key: randomId(), file };
        this.store([...this.all.value, upload]);
        this.start(upload);
      }
    }
  }

  async start({ key, file }: Upload) {
    if (!file) return;
    const stop = new AbortController();
    const become = (state: Partial<Upload>) =>
      this.store(this.all.value.map((upload) => (upload.key === key ? { key, file, ...state } : upload)));
    become({ stop });
    try {
      become({ attachment: await api.upload(this.session, file, stop.signal) });
    } catch (error) {
      become({ error: error instanceof ApiError ? errorMessage(error) : t.attachments.offline });
    }
  }

  restore(attachments: Attachment[]) {
    this.store([...attachments.map(uploaded), ...this.all.value]);
  }

  remove(gone: Upload[]) {
    for (const { stop } of gone) stop?.abort();
    this.store(this.all.value.filter(({ key }) => !gone.some((upload) => upload.key === key)));
  }

  private store(all: Upload[]) {
    this.all.value = all;
    const key = draftKey(this.session);
    saveDraft(key, { ...loadDraft(key), files: this.attachments });
  }
}

const bySession = new Map<string, Uploads>();

export function uploadsOf(session: string) {
  const uploads = bySession.get(session) ?? new Uploads(session);
  bySession.set(session, uploads);
  return uploads;
}
