import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Comment, type DiffLocation, putComment, removeComments } from "../../data/session/comments";
import { Button } from "../../ui/Button";
import { t } from "../../ui/i18n";

type Props = { session: string; place: DiffLocation; comment?: Comment; onClose(): void };

export function CommentEditor({ session, place, comment, onClose }: Props) {
  const editor = useRef<HTMLDivElement>(null);
  const [text, setText] = useState(comment?.text ?? "");
  const unsaved = useRef("");

  useLayoutEffect(() => {
    editor.current?.querySelector("textarea")?.focus();
    editor.current?.scrollIntoView({ block: "nearest" });
    // Save the text however the editor closes, such as by a tap on another line, unless the user discarded it.
    const keep = () => {
      if (unsaved.current) putComment(session, place, unsaved.current);
    };
    // Also save when the page is hidden, because a reload or a killed tab doesn't unmount components.
    document.addEventListener("visibilitychange", keep);
    return () => {
      document.removeEventListener("visibilitychange", keep);
      keep();
    };
  }, []);

  function edited(typed: string) {
    unsaved.current = typed;
    setText(typed);
  }

  function discard() {
    unsaved.current = "";
    if (comment) removeComments(session, [comment]);
    onClose();
  }

  return (
    <div ref={editor} class="comment-editor">
      <textarea
        class="note-field"
        rows={2}
        aria-label={t.comments.on(place.line)}
        placeholder={t.comments.on(place.line)}
        defaultValue={comment?.text}
        onInput={(event) => edited(event.currentTarget.value.trim())}
      />
      <div class="button-pair">
        <Button look="small" label={comment ? t.comments.remove : t.comments.cancel} onClick={discard} />
        <Button
          look="small primary"
          label={comment ? t.comments.save : t.comments.add}
          disabled={!text}
          onClick={onClose}
        />
      </div>
    </div>
  );
}
