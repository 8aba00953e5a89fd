import { useState } from "preact/hooks";
import { pairingOffer } from "../../data/pairingOffer";
import { Button } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { lazySheet } from "../../ui/lazy";

const ScanSheet = lazySheet(async () => (await import("./ScanSheet")).ScanSheet);

/** Scans a pairing QR code. As with a pairing link, the user must still confirm before the code is used. */
export function ScanButton() {
  const [scanning, setScanning] = useState(false);
  // Browsers offer no camera on plain HTTP.
  if (!navigator.mediaDevices) return null;
  return (
    <>
      <Button look="large" icon="scan" label={t.scan.open} onClick={() => setScanning(true)} />
      {scanning && (
        <ScanSheet
          onClose={() => setScanning(false)}
          onFound={(found) => {
            setScanning(false);
            pairingOffer.value = found;
          }}
        />
      )}
    </>
  );
}
