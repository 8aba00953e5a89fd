import { useState } from "preact/hooks";
import { pairingOffer } from "../../data/pairingOffer";
import { Button } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { lazySheet } from "../../ui/lazy";

const ScanSheet = lazySheet(async () => (await import("./ScanSheet")).ScanSheet);

/** Offers the code that it reads. As with a link, spending it takes another tap. */
export function ScanButton() {
  const [scanning, setScanning] = useState(false);
  // Plain HTTP has no camera.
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
