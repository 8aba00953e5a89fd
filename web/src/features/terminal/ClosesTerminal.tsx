import type { Session } from "../../api/types";
import { Callout } from "../../ui/Callout";
import { words } from "./i18n";

/** Goes in each sheet whose action stops the agent. It shows nothing unless the session is open in a terminal. */
export function ClosesTerminal({ terminal }: Pick<Session, "terminal">) {
  if (!terminal) return null;
  return (
    <Callout tone="waiting" title={words.closes}>
      {words.closesDetail}
    </Callout>
  );
}
