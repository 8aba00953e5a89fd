import { api } from "../../data/client";
import { Callout } from "../../ui/Callout";
import { formatTime, t } from "../../ui/i18n";
import { DaemonMessage } from "../../ui/text/DaemonMessage";
import { useResource } from "../../ui/useResource";

/** Shows problems with the tunnel, the relay or its certificate. It reloads whenever `revision` changes. */
export function TunnelProblems({ revision }: { revision: unknown }) {
  const tunnel = useResource(api.daemon, [revision]).data?.tunnel;
  const certificate = tunnel?.certificate;
  return (
    <>
      {tunnel?.problem && (
        <Callout tone="danger" title={tunnel.kind === "relay" ? t.remote.relayDown : t.remote.tunnelDown}>
          <DaemonMessage text={tunnel.problem} wording={tunnel.problemWording} />
        </Callout>
      )}
      {certificate?.problem && (
        <Callout tone="waiting" title={t.remote.notRenewed}>
          <p>{t.remote.validUntil(formatTime(certificate.expiresAt))}</p>
          <DaemonMessage text={certificate.problem} wording={certificate.problemWording} />
        </Callout>
      )}
    </>
  );
}
