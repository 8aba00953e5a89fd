import { type Comment, removeComments } from "../../data/session/comments";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { baseName } from "../../ui/text/path";

export function PendingComments({ session, comments }: { session: string; comments: Comment[] }) {
  if (!comments.length) return null;
  return (
    <section class="queue pending-comments" aria-label={t.comments.label}>
      <strong class="detail">{t.comments.pending(comments.length)}</strong>
      <ol>
        {comments.map((comment) => {
          const place = `${baseName(comment.path)}:${comment.line}`;
          return (
            <li key={comment.id} class="row-line">
              <span class="one-line">
                <span class="path muted">{place}</span> {comment.text}
              </span>
              <button
                type="button"
                class="icon-button"
                aria-label={t.comments.removeAt(place)}
                onClick={() => removeComments(session, [comment])}
              >
                <Icon name="close" />
              </button>
            </li>
          );
        })}
      </ol>
    </section>
  );
}
