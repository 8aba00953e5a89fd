import "./pullRequest.css";
import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { Icon } from "../../ui/Icon";
import { Sheet } from "../../ui/Sheet";
import { words } from "./i18n";
import { PullRequestPanel } from "./PullRequestPanel";
import { ICONS, standing } from "./standing";

/** One line on the session's screen that says where its pull request stands. A tap opens the panel. */
export function PullRequestLine({ session }: { session: Session }) {
  const [open, setOpen] = useState(false);
  if (!session.pullRequest) return null;
  const name = words.name(session.pullRequest.number);
  const { tone, text } = standing(session.pullRequest);
  return (
    <div class="warnings" aria-live="polite">
      <button type="button" class={`column warning pull-${tone}`} onClick={() => setOpen(true)}>
        <Icon name={ICONS[tone]} />
        <span>
          {name} · <strong>{text}</strong>
        </span>
        <Icon name="forward" />
      </button>
      {open && (
        <Sheet title={name} onClose={() => setOpen(false)}>
          <PullRequestPanel session={session} />
        </Sheet>
      )}
    </div>
  );
}
