import { Button } from "./Button";
import { Callout } from "./Callout";
import { t } from "./i18n";

/** Stands in for an answer that hasn't come, or has failed. */
export function LoadingOrError({ error, onRetry }: { error?: string; onRetry(): void }) {
  if (!error) return <p class="working pending">{t.loading}</p>;
  return (
    <div class="stack pending">
      <Callout tone="danger" title={t.loadFailed} alert>
        {error}
      </Callout>
      <Button label={t.retry} onClick={onRetry} />
    </div>
  );
}
