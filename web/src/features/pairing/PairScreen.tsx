import { useEffect, useState } from "preact/hooks";
import { isApiError } from "../../api/http";
import { pairingOffer } from "../../data/pairingOffer";
import { servesApp } from "../../data/pairings";
import { href } from "../../data/route";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { useFormAction } from "../../ui/useAction";
import { Revocations } from "../revoked/Revocations";
import { InstallStep } from "../setup/InstallStep";
import { isPhone, isTrustedOrigin, onThisComputer, shouldInstall } from "../setup/platform";
import { Steps } from "../setup/Steps";
import { CodeField } from "./CodeField";
import { defaultDeviceName } from "./deviceName";
import { pair } from "./pair";
import { ScanButton } from "./ScanButton";

const atTheComputer = onThisComputer && !isPhone;

export function PairScreen() {
  const [skipped, setSkipped] = useState(false);
  // On iOS, an installed app doesn't share Safari's storage, so the user should install before pairing.
  const installFirst =
    shouldInstall.value && !skipped && (!pairingOffer.value || servesApp(pairingOffer.value));
  return (
    <main class="scroller">
      <div class="column pair">
        <img src="/icon.svg" alt="" width="56" height="56" />
        <Revocations />
        {isPhone && isTrustedOrigin.value && <Steps current={installFirst ? "install" : "pair"} />}
        {installFirst ? <InstallStep onSkip={() => setSkipped(true)} /> : <PairStep />}
      </div>
    </main>
  );
}

function PairStep() {
  const foreign = pairingOffer.value && !servesApp(pairingOffer.value);
  const offered = foreign ? undefined : pairingOffer.value?.code;
  const [typed, setTyped] = useState("");
  const [name, setName] = useState(defaultDeviceName);
  const { busy, run, failure, clearFailure } = useFormAction();

  const submit = () =>
    run(async () => {
      clearFailure();
      const code = offered ?? typed;
      await pair({ address: location.origin, code }, name.trim() || defaultDeviceName()).catch(
        forgetIfRefused,
      );
      if (foreign) location.replace(href.addComputer);
      else pairingOffer.value = null;
    });

  // Pair automatically only on the computer itself. A phone's camera may open the link in the wrong browser.
  useEffect(() => {
    if (offered && atTheComputer) submit();
  }, [offered]);

  return (
    <form
      class="pair-step"
      onSubmit={(event) => {
        event.preventDefault();
        submit();
      }}
    >
      <h1>{t.pair.title}</h1>
      {foreign && (
        <Callout tone="waiting" title={t.addComputer.notPaired}>
          {t.addComputer.notPairedDetail}
        </Callout>
      )}
      <p class="muted">
        {offered ? t.pair.offered(location.host) : atTheComputer ? t.setup.signIn : t.pair.lead}
      </p>
      {!offered && (
        <>
          {/* `longleash pair` gives a code only once a phone can reach the computer. */}
          <pre class="code">{atTheComputer ? "longleash" : "longleash pair"}</pre>
          {!atTheComputer && <ScanButton />}
          <CodeField value={typed} onInput={setTyped} />
        </>
      )}
      <label class="field">
        {t.pair.name}
        <input defaultValue={name} maxLength={60} onInput={(event) => setName(event.currentTarget.value)} />
      </label>
      {failure}
      <Button type="submit" look="primary large" label={t.pair.submit} disabled={busy} />
    </form>
  );
}

function forgetIfRefused(error: unknown): never {
  if (isApiError(error, "bad_code")) pairingOffer.value = null;
  throw error;
}
