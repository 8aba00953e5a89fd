import type { Attachment } from "../../api/types";
import { Icon } from "../../ui/Icon";

const PREVIEW_CHARS = 200;

/** Shows a one-line preview of a prompt that hasn't run yet. */
export function MessageLine({ text, attachments = [] }: { text: string; attachments?: Attachment[] }) {
  return (
    <span class="message-line">
      {text && <span class="one-line">{text.slice(0, PREVIEW_CHARS)}</span>}
      {attachments.length > 0 && (
        <>
          <Icon name="attach" />
          <span class="one-line muted">{attachments.map(({ name }) => name).join(", ")}</span>
        </>
      )}
    </span>
  );
}
