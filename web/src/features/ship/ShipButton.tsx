import { useState } from "preact/hooks";
import { Button } from "../../ui/Button";
import { lazySheet } from "../../ui/lazy";
import { words } from "./i18n";

const ShipSheet = lazySheet(async () => (await import("./ShipSheet")).ShipSheet);

type Props = {
  session: string;
  label?: string;
  look?: string;
  /** The id of an earlier shipment, whose outcome the sheet opens with. */
  shipment?: string;
};

export function ShipButton({ session, label = words.title, look = "small primary", shipment }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button look={look} label={label} onClick={() => setOpen(true)} />
      {open && <ShipSheet id={session} shipment={shipment} onClose={() => setOpen(false)} />}
    </>
  );
}
