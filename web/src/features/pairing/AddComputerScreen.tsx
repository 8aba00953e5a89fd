import { useEffect, useState } from "preact/hooks";
import { ApiError, isApiError } from "../../api/http";
import { isPermitted } from "../../data/computer/contentPolicy";
import { originOf, type PairingOffer, pairingOffer } from "../../data/pairingOffer";
import { href } from "../../data/route";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { navigate } from "../../ui/navigation";
import { Copyable } from "../../ui/text/Copyable";
import { errorMessage, useAction } from "../../ui/useAction";
import { Header } from "../header/Header";
import { CodeField } from "./CodeField";
import { defaultDeviceName } from "./deviceName";
import { pair } from "./pair";
import { reloadToAdd, resumed } from "./reloadToAdd";
import { ScanButton } from "./ScanButton";

/** The origins that the daemon's Content-Security-Policy lets the page connect to. */
const REACHABLE = /^(https:\/\/[^[]+|http:\/\/(localhost|127\.0\.0\.1)(:\d+)?)$/;
const PROBE_MS = 5_000;

type Failure = { title: string; detail?: string };

export function AddComputerScreen() {
  const offered = pairingOffer.value;
  const [address, setAddress] = useState(resumed.offer?.address ?? "");
  const [code, setCode] = useState("");
  const [failure, setFailure] = useState<Failure>();
  const { busy, run } = useAction();

  const add = (wanted: PairingOffer) =>
    run(async () => {
      setFailure(undefined);
      const origin = originOf(wanted.address.trim());
      if (!origin || !(isPermitted(origin) || REACHABLE.test(origin)))
        return setFailure({ title: t.addComputer.needsHttps, detail: t.addComputer.needsHttpsDetail });
      const target = { address: origin, code: wanted.code };
      if (!isPermitted(origin)) return reloadToAdd(target);
      try {
        await pair(target, defaultDeviceName());
        navigate(href.home, { replace: true });
      } catch (error) {
        setAddress(origin);
        setFailure(await diagnose(origin, error));
      }
      pairingOffer.value = null;
    });

  useEffect(() => {
    if (resumed.offer) add(resumed.offer);
    resumed.offer = null;
    return () => {
      pairingOffer.value = null;
    };
  }, []);

  return (
    <>
      <Header back={href.settings}>
        <h1 class="bar-title">{t.addComputer.title}</h1>
      </Header>
      <main class="scroller">
        <form
          class="column page narrow"
          onSubmit={(event) => {
            event.preventDefault();
            add(offered ?? { address, code });
          }}
        >
          {offered ? (
            <div class="stack">
              <h2 class="headline">{t.addComputer.confirm}</h2>
              <p class="code">{offered.address}</p>
              <p class="muted">{t.addComputer.confirmDetail}</p>
            </div>
          ) : (
            <>
              <div class="stack">
                <p class="muted">{t.addComputer.lead}</p>
                <Copyable block text={`longleash pair --app ${location.origin}`} />
                <ScanButton />
              </div>
              <div class="stack">
                <label class="field">
                  {t.addComputer.address}
                  <input
                    value={address}
                    onInput={(event) => setAddress(event.currentTarget.value)}
                    placeholder="https://"
                    inputMode="url"
                    autocapitalize="off"
                    autocorrect="off"
                    spellcheck={false}
                    required
                  />
                </label>
                <CodeField value={code} onInput={setCode} />
              </div>
            </>
          )}
          <div class="stack">
            {failure && (
              <Callout tone="danger" title={failure.title} alert>
                {failure.detail}
              </Callout>
            )}
            <Button type="submit" look="primary large" label={t.addComputer.submit} disabled={busy} />
          </div>
        </form>
      </main>
    </>
  );
}

/** Explains a failed pairing. CORS hides why it failed, so if the daemon answers a probe, it refused our origin. */
async function diagnose(address: string, error: unknown): Promise<Failure> {
  if (error instanceof ApiError && !isApiError(error, "forbidden")) return { title: errorMessage(error) };
  try {
    await fetch(`${address}/health`, { mode: "no-cors", signal: AbortSignal.timeout(PROBE_MS) });
    return { title: t.addComputer.noConsent, detail: t.addComputer.noConsentDetail(location.origin) };
  } catch {
    return { title: t.addComputer.unreachable, detail: t.addComputer.unreachableDetail };
  }
}
