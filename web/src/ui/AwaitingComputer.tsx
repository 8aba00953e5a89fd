import { EmptyState } from "./EmptyState";
import { t } from "./i18n";

/** Stands in for what the connection has yet to bring. It needs no Retry, as the connection retries by itself. */
export function AwaitingComputer({ disconnected }: { disconnected: boolean }) {
  if (!disconnected) return <p class="working pending">{t.loading}</p>;
  return <EmptyState icon="computer" title={t.notKept} detail={t.notKeptDetail} />;
}
