import { t } from "../../ui/i18n";
import { Copyable } from "../../ui/text/Copyable";
import { words } from "./i18n";

/** The command that opens a session in the agent's own terminal. Nothing has to be stopped first. */
export function WayBack({ command }: { command: string }) {
  return (
    <section>
      <h3 class="group-title">{t.release.action}</h3>
      <Copyable text={command} block />
      <p class="detail group-note">{words.wayBack}</p>
    </section>
  );
}
