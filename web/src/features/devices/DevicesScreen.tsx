import { useState } from "preact/hooks";
import type { Device } from "../../api/types";
import { api } from "../../data/client";
import { daemonInfo } from "../../data/computer/current";
import { useRevision } from "../../data/computer/useRevision";
import { href } from "../../data/route";
import { Button, LinkButton, TextButton } from "../../ui/Button";
import { IconButton } from "../../ui/IconButton";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { useResource } from "../../ui/useResource";
import { ComputerTitle } from "../header/ComputerTitle";
import { Header } from "../header/Header";
import { DeviceText } from "./DeviceText";
import { words } from "./i18n";
import { RenameDeviceSheet } from "./RenameDeviceSheet";
import { RevokeSheet } from "./RevokeSheet";
import { TunnelProblems } from "./TunnelProblems";
import { WidgetCodeSheet } from "./WidgetCodeSheet";

export function DevicesScreen() {
  const [revoking, setRevoking] = useState<Device | null>(null);
  const [renaming, setRenaming] = useState<Device | null>(null);
  const [enteringCode, setEnteringCode] = useState(false);
  const info = daemonInfo.value;

  // The revision also rises on reconnecting, which retries a request that failed.
  const revision = useRevision((event) => "deviceId" in event);
  const { data, error, reload } = useResource(api.devices, [revision]);
  const devices = data?.devices ?? [];

  return (
    <>
      <Header back={href.settings}>
        <ComputerTitle title={t.devices.title} />
      </Header>
      <ScrollingPage>
        <TunnelProblems revision={revision} />
        <p class="muted">{t.devices.lead}</p>
        {(!data || error) && <LoadingOrError error={error} onRetry={reload} />}
        <ul class="rows">
          {devices.map((device) => (
            <li key={device.id} class="row">
              <DeviceText device={device} all={devices} />
              {device.scope !== "widget" && (
                <IconButton
                  icon="edit"
                  label={words.rename(device.name)}
                  onClick={() => setRenaming(device)}
                />
              )}
              <TextButton look="danger" label={t.devices.revoke} onClick={() => setRevoking(device)} />
            </li>
          ))}
        </ul>
        <Button icon="pick" label={t.widget.consent.open} onClick={() => setEnteringCode(true)} />
        {info && (
          <p class="detail centered">
            Longleash {info.version} · {info.computer}
          </p>
        )}
      </ScrollingPage>
      <footer class="column footer">
        <LinkButton look="primary large" icon="plus" label={t.addPhone.title} href={href.addPhone} />
      </footer>
      {enteringCode && <WidgetCodeSheet onClose={() => setEnteringCode(false)} />}
      {renaming && <RenameDeviceSheet device={renaming} onClose={() => setRenaming(null)} />}
      {revoking && <RevokeSheet device={revoking} all={devices} onClose={() => setRevoking(null)} />}
    </>
  );
}
