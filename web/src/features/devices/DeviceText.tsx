import type { Device } from "../../api/types";
import { agentName } from "../../data/computer/current";
import { formatAge, language, t } from "../../ui/i18n";
import { useNow } from "../../ui/useNow";
import { words } from "./i18n";

// The time of day tells apart two phones that were paired on one day.
const moment = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });

/** Shows a device's name and scope in a row. `all` is needed to name the device that added it. */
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
  const added = device.scope === "device" ? words.paired : words.created;
  return (
    <span class="row-text">
      <strong>{device.name}</strong>
      <span class="detail">{details.filter(Boolean).join(" · ")}</span>
      <span class="detail">{added(moment.format(Date.parse(device.createdAt)))}</span>
      {device.cwd && <span class="path muted">{device.cwd}</span>}
    </span>
  );
}
