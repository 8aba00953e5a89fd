import { useComputer } from "../../data/computer/computers";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { translated } from "../../ui/i18n/daemon";

export function ConfigError() {
  const { overview, label } = useComputer();
  const { configError } = overview;
  if (!configError.value) return null;
  return (
    <Callout tone="danger" title={t.home.configError} alert>
      {label.value && `${label.value}: `}
      {translated(configError.value.message, configError.value.wording)}
    </Callout>
  );
}
