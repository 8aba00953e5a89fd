import { t } from "../i18n";
import { useComputer } from "../state/computers";
import { Callout } from "../ui/Callout";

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
