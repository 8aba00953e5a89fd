import type { Session, StartedBy as Starter } from "../../api/types";
import { href } from "../../data/route";
import { t } from "../../ui/i18n";

/** A widget's token is named for its site. */
export const starterName = ({ face, name }: Starter) =>
  t.startedBy.who(t.startedBy.face[face], name.replace(/^Widget on /, ""));

/** For an approval of work that a program asked for, and not the person. */
export const delegationNote = (session?: Session) =>
  session?.startedBy?.face === "mcp" ? t.startedBy.delegated(session.startedBy.name) : undefined;

/** Says so where neither the app nor the terminal started a session. */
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
