import { useEffect, useRef, useState } from "preact/hooks";
import decodeQR from "qr/decode.js";
import { computers } from "../../data/computer/computers";
import { type PairingOffer, readOffer } from "../../data/pairingOffer";
import { servesApp } from "../../data/pairings";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";

const LOOK_EVERY_MS = 200;

export function ScanSheet({ onFound, onClose }: { onFound(offer: PairingOffer): void; onClose(): void }) {
  const video = useRef<HTMLVideoElement>(null);
  const [noCamera, setNoCamera] = useState(false);
  const [hint, setHint] = useState(t.scan.aim);

  useEffect(() => {
    const camera = navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } });
    camera.then(
      (stream) => {
        if (video.current) video.current.srcObject = stream;
      },
      () => setNoCamera(true),
    );
    const canvas = document.createElement("canvas");
    const timer = setInterval(() => {
      const text = video.current && readFrame(video.current, canvas);
      if (!text) return;
      const found = readOffer(text);
      const own = computers.peek().find(servesApp);
      if (!found) setHint(t.scan.foreign);
      else if (own && servesApp(found)) setHint(t.scan.alreadyAdded(own.name.peek()));
      else onFound(found);
    }, LOOK_EVERY_MS);
    return () => {
      clearInterval(timer);
      camera.then(switchOff, () => {});
    };
  }, []);

  return (
    <Sheet title={t.scan.open} onClose={onClose}>
      {noCamera ? (
        <Callout tone="danger" title={t.scan.noCamera} alert />
      ) : (
        <>
          <video ref={video} class="viewfinder" autoplay muted playsInline />
          <p class="detail centered" role="status">
            {hint}
          </p>
        </>
      )}
    </Sheet>
  );
}

function switchOff(stream: MediaStream) {
  for (const track of stream.getTracks()) track.stop();
}

function readFrame(video: HTMLVideoElement, canvas: HTMLCanvasElement) {
  const context = canvas.getContext("2d", { willReadFrequently: true });
  if (!context || !video.videoWidth) return;
  canvas.width = video.videoWidth;
  canvas.height = video.videoHeight;
  context.drawImage(video, 0, 0);
  try {
    return decodeQR(context.getImageData(0, 0, canvas.width, canvas.height));
  } catch {
    // The decoder throws if the frame has no QR code, which is true of most frames.
  }
}
