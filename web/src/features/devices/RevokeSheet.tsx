import { useState } from "preact/hooks";
import type { Device } from "../../api/types";
import { api } from "../../data/client";
import { findComputer } from "../../data/computer/computers";
import { ActionButton } from "../../ui/ActionButton";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { DeviceText } from "./DeviceText";

type Props = { device: Device; all: Device[]; onClose(): void };

/** Revokes a device, along with the devices and tokens that it created, except those that the user unticks. */
export function RevokeSheet({ device, all, onClose }: Props) {
  const made = all.filter(({ makers }) => makers.includes(device.id));
  // The current device starts unticked. Otherwise revoking a lost laptop would also lock out the user's phone.
  const [unticked, setUnticked] = useState(made.filter(({ current }) => current).map(({ id }) => id));

  const toggle = (id: string) =>
    setUnticked(unticked.includes(id) ? unticked.filter((other) => other !== id) : [...unticked, id]);

  async function revoke() {
    const kept = made.map(({ id }) => id).filter((id) => unticked.includes(id));
    await api.revoke(device.id, kept);
    const own = [device, ...made].find(({ id, current }) => current && !kept.includes(id));
    if (own) await findComputer(own.id)?.noteRevoked();
    onClose();
  }

  return (
    <Sheet title={t.devices.confirm(device.name)} onClose={onClose}>
      <p class="muted">{device.current ? t.devices.revokeSelf : t.devices.revokeOther}</p>
      {made.length > 0 && (
        <>
          <p>{t.devices.revokeMade}</p>
          <div class="rows">
            {made.map((other) => (
              <label key={other.id} class="row">
                <input
                  type="checkbox"
                  checked={!unticked.includes(other.id)}
                  onChange={() => toggle(other.id)}
                />
                <DeviceText device={other} all={all} />
              </label>
            ))}
          </div>
        </>
      )}
      <ActionButton look="danger large" label={t.devices.revoke} action={revoke} />
    </Sheet>
  );
}
