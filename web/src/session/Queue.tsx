import { api } from "../api/client";
import type { Session } from "../api/types";
import { t } from "../i18n";
import { useAction } from "../ui/useAction";

const PREVIEW_CHARS = 200;

export function Queue({ session }: { session: Session }) {
  const { busy, run } = useAction();
  const { queue } = session;
  if (!queue.length) return null;
  const held = queue.filter((prompt) => prompt.held).length;
  return (
    <section class="queue" aria-label={t.queue.label}>
      <div class="row-line">
        <strong class="detail">{held ? t.queue.held(held) : t.queue.next(queue.length)}</strong>
        {held > 0 && (
          <button
            type="button"
            class="text-button"
            disabled={busy}
            onClick={() => run(() => api.continue(session.id))}
          >
            {t.queue.continue}
          </button>
        )}
      </div>
      <ol>
        {queue.map((prompt) => (
          <li key={prompt.id} class="row-line">
            <span class="one-line">{prompt.text.slice(0, PREVIEW_CHARS)}</span>
            {prompt.held && <span class="held">{t.queue.heldMark}</span>}
          </li>
        ))}
      </ol>
    </section>
  );
}
