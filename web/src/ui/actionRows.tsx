import { Icon, type IconName } from "./Icon";

/** Returns a function that draws one row of a sheet's list of actions. All are disabled while one is `busy`. */
export const actionRows = (busy: boolean) => (icon: IconName, label: string, onClick: () => void) => (
  <button type="button" class="row compact" disabled={busy} onClick={onClick}>
    <Icon name={icon} />
    {label}
  </button>
);
