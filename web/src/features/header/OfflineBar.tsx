import { computers, currentComputer } from "../../data/computer/computers";
import { route } from "../../data/route";
import { t } from "../../ui/i18n";

const ALL_COMPUTERS_SCREENS = ["home", "search", "settings", "addComputer"];

/** On a screen about all computers, the bar appears only if all are unreachable. Single ones are marked in lists. */
export function OfflineBar({ forced }: { forced?: boolean }) {
  const concerned = ALL_COMPUTERS_SCREENS.includes(route.value.screen)
    ? computers.value
    : [currentComputer.value];
  const disconnected =
    forced || (concerned.length > 0 && concerned.every(({ connection }) => connection.disconnected.value));
  const names = concerned.flatMap(({ label }) => label.value ?? []).join(", ");
  return (
    <div role="status">
      {disconnected && <p class="cut-off">{names ? t.computers.cutOff(names) : t.cutOff}</p>}
    </div>
  );
}
