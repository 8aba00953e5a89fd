import type { Device } from "../../api/types";
import { agentName } from "../../data/computer/current";
import { formatAge, t } from "../../ui/i18n";
import { useNow } from "../../ui/useNow";

/** A device's name and what it reaches, as the text of a row. Its maker is looked up in `all`. */
export function DeviceText({ device, all }: { device: Device; all: Device[] }) {
  const now = useNow(30_000);
  const maker = all.find(({ id }) => id === device.makers[0]);
  const details = [
    device.current
      ? t.devices.thisDevice
      : device.lastSeenAt
        ? t.devices.seen(formatAge(device.lastSeenAt, now))
        : t.devices.unused,
    device.scope === "view" && t.devices.viewOnly,
    (device.scope === "widget" || device.scope === "mcp") && t.startedBy.face[device.scope],
    device.server && t.devices.server(device.server),
    device.agent && agentName(device.agent),
    maker && t.devices.addedBy(maker.name),
  ];
  return (
    <span class="row-text">
      <strong>{device.name}</strong>
      <span class="detail">{details.filter(Boolean).join(" · ")}</span>
      {device.cwd && <span class="path muted">{device.cwd}</span>}
    </span>
  );
}
