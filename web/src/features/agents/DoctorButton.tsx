import { useState } from "preact/hooks";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { lazySheet } from "../../ui/lazy";

const DoctorSheet = lazySheet(async () => (await import("./DoctorSheet")).DoctorSheet);

/** The doctor starts the agent, so it runs only on a tap. */
export function DoctorButton({ agent, cwd }: { agent: string; cwd?: string }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="button small" onClick={() => setOpen(true)}>
        <Icon name="pulse" />
        {t.doctor.open}
      </button>
      {open && <DoctorSheet agent={agent} cwd={cwd} onClose={() => setOpen(false)} />}
    </>
  );
}
