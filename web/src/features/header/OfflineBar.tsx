import { computers, inView } from "../../data/computer/computers";
import { route } from "../../data/route";
import { t } from "../../ui/i18n";

const ABOUT_ALL = ["home", "search", "settings", "addComputer"];

/** On a screen about all computers, one that is asleep is only marked: the bar is for when none answers. */
export function CutOffBar({ forced }: { forced?: boolean }) {
  const concerned = ABOUT_ALL.includes(route.value.screen) ? computers.value : [inView.value];
  const cutOff = forced || (concerned.length > 0 && concerned.every(({ link }) => link.cutOff.value));
  const names = concerned.flatMap(({ label }) => label.value ?? []).join(", ");
  return (
    <div role="status">{cutOff && <p class="cut-off">{names ? t.computers.cutOff(names) : t.cutOff}</p>}</div>
  );
}
