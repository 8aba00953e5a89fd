import { useComputer } from "../../data/computer/computers";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";

export function ConfigError() {
  const { overview, label } = useComputer();
  const { configError } = overview;
  if (!configError.value) return null;
  return (
    <Callout tone="danger" title={t.home.configError} alert>
      {label.value && `${label.value}: `}
      {configError.value}
    </Callout>
  );
}
