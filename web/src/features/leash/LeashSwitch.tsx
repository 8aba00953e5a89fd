import type { Leash } from "../../api/types";
import { Switch } from "../../ui/Switch";
import { words } from "./i18n";

export function LeashSwitch({ leash, onChange }: { leash: Leash; onChange(leash: Leash): void }) {
  return (
    <Switch
      class="switch-row"
      title={words.names.long}
      detail={words.switchDetail}
      checked={leash === "long"}
      onChange={(isLong) => onChange(isLong ? "long" : "short")}
    />
  );
}
