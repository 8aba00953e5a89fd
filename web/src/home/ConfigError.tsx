import { t } from "../i18n";
import { configError } from "../state/overview";
import { Callout } from "../ui/Callout";

export function ConfigError() {
  if (!configError.value) return null;
  return (
    <Callout tone="danger" title={t.home.configError} alert>
      {configError.value}
    </Callout>
  );
}
