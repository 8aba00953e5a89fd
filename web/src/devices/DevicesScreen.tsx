import { useEffect, useState } from "preact/hooks";
import { api } from "../api/client";
import type { Device } from "../api/types";
import { removePairing } from "../computer/pairings";
import { age, t } from "../i18n";
import { href } from "../route";
import { daemon } from "../state/link";
import { agentName } from "../state/overview";
import { useRevision } from "../state/useRevision";
import { Callout } from "../ui/Callout";
import { ComputerTitle } from "../ui/ComputerTitle";
import { Header } from "../ui/Header";
import { Icon } from "../ui/Icon";
import { ScrollingPage } from "../ui/ScrollingPage";
import { Sheet } from "../ui/Sheet";
import { useAction } from "../ui/useAction";
import { useNow } from "../ui/useNow";
import { TunnelProblems } from "./TunnelProblems";
import { WidgetCodeSheet } from "./WidgetCodeSheet";

export function DevicesScreen() {
  const [devices, setDevices] = useState<Device[]>([]);
  const [revoking, setRevoking] = useState<Device | null>(null);
  const [enteringCode, setEnteringCode] = useState(false);
  const now = useNow(30_000);
  const info = daemon.value;

  // A reconnection is a revision too, which makes up for a read that failed.
  const revision = useRevision((event) => "deviceId" in event);
  useEffect(() => {
    let current = true;
    api.devices().then(
      (list) => current && setDevices(list.devices),
      () => {},
    );
    return () => {
      current = false;
    };
  }, [revision]);

  const describe = (device: Device) => [
    device.current
      ? t.devices.thisDevice
      : device.lastSeenAt
        ? t.devices.seen(age(device.lastSeenAt, now))
        : t.devices.unused,
    device.scope === "view" && t.devices.viewOnly,
    (device.scope === "widget" || device.scope === "mcp") && t.startedBy.face[device.scope],
    device.server && t.devices.server(device.server),
    device.agent && agentName(device.agent),
  ];

  return (
    <>
      <Header back={href.settings}>
        <ComputerTitle title={t.devices.title} />
      </Header>
      <ScrollingPage>
        <TunnelProblems revision={revision} />
        <p class="muted">{t.devices.lead}</p>
        <ul class="rows">
          {devices.map((device) => (
            <li key={device.id} class="row">
              <span class="row-text">
                <strong>{device.name}</strong>
                <span class="detail">{describe(device).filter(Boolean).join(" · ")}</span>
                {device.cwd && <span class="path muted">{device.cwd}</span>}
              </span>
              <button type="button" class="text-button danger" onClick={() => setRevoking(device)}>
                {t.devices.revoke}
              </button>
            </li>
          ))}
        </ul>
        <button type="button" class="button" onClick={() => setEnteringCode(true)}>
          <Icon name="pick" />
          {t.widget.consent.open}
        </button>
        {info && (
          <p class="detail centered">
            Longleash {info.version} · {info.computer}
          </p>
        )}
      </ScrollingPage>
      <footer class="column footer">
        <a class="button primary large" href={href.addPhone}>
          <Icon name="plus" />
          {t.addPhone.title}
        </a>
      </footer>
      {enteringCode && <WidgetCodeSheet onClose={() => setEnteringCode(false)} />}
      {revoking && <RevokeSheet device={revoking} onClose={() => setRevoking(null)} />}
    </>
  );
}

function RevokeSheet({ device, onClose }: { device: Device; onClose(): void }) {
  const [error, setError] = useState("");
  const { busy, run } = useAction(setError);

  async function revoke() {
    await api.revoke(device.id);
    if (device.current) removePairing(device.id);
    onClose();
  }

  return (
    <Sheet title={t.devices.confirm(device.name)} onClose={onClose}>
      <p class="muted">{device.current ? t.devices.revokeSelf : t.devices.revokeOther}</p>
      {error && <Callout tone="danger" title={error} alert />}
      <button type="button" class="button danger large" disabled={busy} onClick={() => run(revoke)}>
        {t.devices.revoke}
      </button>
    </Sheet>
  );
}
