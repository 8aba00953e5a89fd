import { Button } from "./Button";
import { Callout } from "./Callout";
import { t } from "./i18n";

/** Shows "Loading" in place of requested data, or the error and a retry button if the request failed. */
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
