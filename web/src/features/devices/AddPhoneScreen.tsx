import { useEffect, useState } from "preact/hooks";
import type { Pairing } from "../../api/types";
import { api } from "../../data/client";
import { lastEvent } from "../../data/computer/current";
import { href } from "../../data/route";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { useFormAction } from "../../ui/useAction";
import { useNow } from "../../ui/useNow";
import { ComputerTitle } from "../header/ComputerTitle";
import { Header } from "../header/Header";
import { QrCode } from "./QrCode";
import { TunnelProblems } from "./TunnelProblems";

export function AddPhoneScreen() {
  const [pairing, setPairing] = useState<Pairing>();
  const { busy, run, failure, clearFailure } = useFormAction();

  const renew = (first?: () => Promise<unknown>) =>
    run(async () => {
      clearFailure();
      await first?.();
      setPairing(await api.createPairing());
    });

  useEffect(() => {
    renew();
    const earlier = lastEvent.peek();
    return lastEvent.subscribe((event) => {
      if (event !== earlier && event?.type === "device_paired") location.replace(href.devices);
    });
  }, []);

  return (
    <>
      <Header back={href.devices}>
        <ComputerTitle title={t.addPhone.title} />
      </Header>
      <ScrollingPage class="narrow" focusable>
        <TunnelProblems revision={pairing} />
        {failure}
        {failure && !pairing && <Button label={t.retry} onClick={() => renew()} />}
        {pairing?.qr && <PairingCode pairing={pairing} qr={pairing.qr} onRenew={() => renew()} />}
        {pairing && !pairing.qr && (
          <div class="stack">
            <h2 class="headline">{t.addPhone.unreachable}</h2>
            {/* A fingerprint means that the daemon already listens on the local network. */}
            <p class="muted">{pairing.fingerprint ? t.addPhone.noPrivateAddress : t.addPhone.lanDetail}</p>
            <Button
              look="primary large"
              label={pairing.fingerprint ? t.retry : t.addPhone.turnOnLan}
              disabled={busy}
              onClick={() => renew(api.turnOnLan)}
            />
            <p class="detail">{t.addPhone.awayHint}</p>
          </div>
        )}
      </ScrollingPage>
    </>
  );
}

function PairingCode({ pairing, qr, onRenew }: { pairing: Pairing; qr: string[]; onRenew(): void }) {
  const secondsLeft = Math.ceil((Date.parse(pairing.expiresAt) - useNow(1_000)) / 1_000);
  if (secondsLeft <= 0) {
    return (
      <div class="stack">
        <h2 class="headline">{t.addPhone.expired}</h2>
        <Button look="primary large" label={t.addPhone.renew} onClick={onRenew} />
      </div>
    );
  }

  const clock = `${Math.floor(secondsLeft / 60)}:${String(secondsLeft % 60).padStart(2, "0")}`;
  const anywhere = pairing.reach === "anywhere";
  return (
    <>
      {pairing.temporary && (
        <Callout tone="waiting" title={t.remote.temporary}>
          {t.remote.temporaryDetail}
        </Callout>
      )}
      <div class="invitation">
        <strong>{t.addPhone.scan}</strong>
        <QrCode rows={qr} label={t.addPhone.qr} />
        <p class="detail">{t.addPhone.orType}</p>
        <p class="path">{new URL(pairing.url).origin}</p>
        <p class="short-code">{pairing.shortCode}</p>
        <p class="detail">{t.addPhone.expiresIn(clock)}</p>
      </div>
      <Callout tone="quiet" title={anywhere ? t.addPhone.anywhere : t.addPhone.network}>
        {!pairing.trusted && t.remote.untrusted}
      </Callout>
      {pairing.fingerprint && (
        <div class="stack">
          <p class="detail">{t.addPhone.fingerprint}</p>
          <p class="code">{pairing.fingerprint}</p>
        </div>
      )}
    </>
  );
}
