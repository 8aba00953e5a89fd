import type { Session, StartedBy as Starter } from "../../api/types";
import { href } from "../../data/route";
import { t } from "../../ui/i18n";

/** Names who started a session. A widget's token is called "Widget on SITE", and only the site is kept. */
export const starterName = ({ face, name }: Starter) =>
  t.startedBy.who(t.startedBy.face[face], name.replace(/^Widget on /, ""));

/** Returns a note for approvals in a session that an MCP client started, rather than the user. */
export const delegationNote = (session?: Session) =>
  session?.startedBy?.face === "mcp" ? t.startedBy.delegated(session.startedBy.name) : undefined;

/** Says who started the session, unless that was the app or the terminal. */
export function StartedBy({ session: { startedBy } }: { session: Session }) {
  if (!startedBy) return null;
  return (
    <p class="column started-by detail">
      <span class="one-line">{t.startedBy.line(starterName(startedBy))}</span>
      {startedBy.parent && (
        <a class="text-button" href={href.session(startedBy.parent)}>
          {t.startedBy.parent}
        </a>
      )}
    </p>
  );
}
