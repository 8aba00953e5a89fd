import { useState } from "preact/hooks";
import { t } from "../i18n";
import { Icon } from "../ui/Icon";
import { lazySheet } from "../ui/lazy";
import { offer } from "./offer";

const ScanSheet = lazySheet(async () => (await import("./ScanSheet")).ScanSheet);

/** Offers the code that it reads. As with a link, spending it takes another tap. */
export function ScanButton() {
  const [scanning, setScanning] = useState(false);
  // Plain HTTP has no camera.
  if (!navigator.mediaDevices) return null;
  return (
    <>
      <button type="button" class="button large" onClick={() => setScanning(true)}>
        <Icon name="scan" />
        {t.scan.open}
      </button>
      {scanning && (
        <ScanSheet
          onClose={() => setScanning(false)}
          onFound={(found) => {
            setScanning(false);
            offer.value = found;
          }}
        />
      )}
    </>
  );
}
