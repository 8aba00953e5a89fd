import type { Computer } from "../../data/computer/Computer";
import { t } from "../../ui/i18n";

export function ComputerState({ computer }: { computer: Computer }) {
  if (computer.online.value) return <span class="status status-running">{t.computers.online}</span>;
  return (
    <span class="status status-asleep">
      {computer.connection.disconnected.value ? t.computers.offline : t.computers.connecting}
    </span>
  );
}
