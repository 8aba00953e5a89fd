import type { Device } from "../../api/types";
import { api } from "../../data/client";
import { Sheet } from "../../ui/Sheet";
import { TextEditor } from "../../ui/TextEditor";
import { useFormAction } from "../../ui/useAction";
import { words } from "./i18n";

export function RenameDeviceSheet({ device, onClose }: { device: Device; onClose(): void }) {
  const { busy, run, failure } = useFormAction();
  const rename = (name: string) => run(() => api.renameDevice(device.id, name).then(onClose));
  return (
    <Sheet title={words.rename(device.name)} onClose={onClose}>
      <TextEditor label={words.name} initial={device.name} busy={busy} onSave={rename} onCancel={onClose}>
        {failure}
      </TextEditor>
    </Sheet>
  );
}
