import { useState } from "preact/hooks";
import type { ReleasedSession } from "../../api/types";
import { api } from "../../data/client";
import { daemonInfo } from "../../data/computer/current";
import { ActionButton } from "../../ui/ActionButton";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { Copyable } from "../../ui/text/Copyable";

/** Stops the agent, and shows the command that continues the session in the agent's own terminal. */
export function ReleaseToTerminal({ session }: { session: string }) {
  const [released, setReleased] = useState<ReleasedSession>();
  const release = async () => setReleased(await api.release(session));

  if (released?.command) {
    return (
      <>
        <strong role="alert">{t.release.run(daemonInfo.value?.computer)}</strong>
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
      <ActionButton look="large" label={t.release.action} action={release} />
      <p class="detail centered">{t.release.detail}</p>
    </>
  );
}
