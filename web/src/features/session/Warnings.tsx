import type { Session } from "../../api/types";
import { findAgent } from "../../data/computer/current";
import { Icon, type IconName } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { translated } from "../../ui/i18n/daemon";
import { skipsApprovals } from "../agents/modes";

/** Says that a terminal is open, and that the agent may act without asking. A tap opens the settings, which say more. */
export function Warnings({ session, onOpen }: { session: Session; onOpen(): void }) {
  const agent = findAgent(session.agent);
  const mode = session.options.find((option) => skipsApprovals(agent, option, option.value));
  const name = mode && (mode.choices.find(({ value }) => value === mode.value)?.name ?? mode.value);
  return (
    <div class="warnings" aria-live="polite">
      {session.terminal && <Warning icon="execute" text={t.session.inTerminal} onOpen={onOpen} />}
      {name !== undefined && <Warning text={t.session.unasked(name)} urgent onOpen={onOpen} />}
      {agent?.caveat && !session.terminal && (
        <Warning text={translated(agent.caveat, agent.caveatWording).replaceAll("`", "")} onOpen={onOpen} />
      )}
    </div>
  );
}

type Props = { text: string; icon?: IconName; urgent?: boolean; onOpen(): void };

export function Warning({ text, icon = "info", urgent, onOpen }: Props) {
  return (
    <button type="button" class={urgent ? "column warning urgent" : "column warning"} onClick={onOpen}>
      <Icon name={urgent ? "warning" : icon} />
      <span>{text}</span>
      <Icon name="forward" />
    </button>
  );
}
