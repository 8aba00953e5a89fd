import { useState } from "preact/hooks";
import type { Released } from "../../api/types";
import { api } from "../../data/client";
import { daemon } from "../../data/computer/link";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { Copyable } from "../../ui/text/Copyable";
import { useAction } from "../../ui/useAction";

/** Hands a session back to the agent's own terminal. */
export function Release({ session }: { session: string }) {
  const [released, setReleased] = useState<Released>();
  const [error, setError] = useState("");
  const { busy, run } = useAction(setError);
  const release = async () => setReleased(await api.release(session));

  if (released?.command) {
    return (
      <>
        <strong role="alert">{t.release.run(daemon.value?.computer)}</strong>
        <Copyable text={released.command} block />
        <p class="detail">{t.release.comingBack}</p>
      </>
    );
  }
  if (released) {
    return (
      <Callout tone="quiet" title={t.release.noCommand} alert>
        {t.release.noCommandDetail}
      </Callout>
    );
  }
  return (
    <>
      {error && <Callout tone="danger" title={error} alert />}
      <button type="button" class="button large" disabled={busy} onClick={() => run(release)}>
        {t.release.action}
      </button>
      <p class="detail centered">{t.release.detail}</p>
    </>
  );
}
