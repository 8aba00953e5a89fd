import { TextButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { words } from "./i18n";

export function BranchesFailure({ error, onRetry }: { error?: string; onRetry(): void }) {
  if (!error) return null;
  return (
    <Callout tone="danger" title={words.branchesFailed} alert>
      <p>{error}</p>
      <TextButton label={t.retry} onClick={onRetry} />
    </Callout>
  );
}
