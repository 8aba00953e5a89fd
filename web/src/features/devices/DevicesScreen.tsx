import { useEffect, useState } from "preact/hooks";
import type { Device } from "../../api/types";
import { api } from "../../data/client";
import { daemon } from "../../data/computer/link";
import { useRevision } from "../../data/computer/useRevision";
import { href } from "../../data/route";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { ComputerTitle } from "../header/ComputerTitle";
import { Header } from "../header/Header";
import { DeviceText } from "./DeviceText";
import { RevokeSheet } from "./RevokeSheet";
import { TunnelProblems } from "./TunnelProblems";
import { WidgetCodeSheet } from "./WidgetCodeSheet";

export function DevicesScreen() {
  const [devices, setDevices] = useState<Device[]>([]);
  const [revoking, setRevoking] = useState<Device | null>(null);
  const [enteringCode, setEnteringCode] = useState(false);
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
              <DeviceText device={device} all={devices} />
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
      {revoking && <RevokeSheet device={revoking} all={devices} onClose={() => setRevoking(null)} />}
    </>
  );
}
