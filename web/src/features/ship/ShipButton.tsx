import { Button } from "../../ui/Button";
import { lazySheet } from "../../ui/lazy";
import { useSheet } from "../../ui/useSheet";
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
  const open = useSheet((close) => <ShipSheet id={session} shipment={shipment} onClose={close} />);
  return <Button look={look} label={label} onClick={open} />;
}
