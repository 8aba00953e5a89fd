import { useEffect, useState } from "preact/hooks";
import { api, isRefusal } from "../api/client";
import { addPairing } from "../computer/pairings";
import { t } from "../i18n";
import { Callout } from "../ui/Callout";
import { useAction } from "../ui/useAction";
import { defaultDeviceName } from "./deviceName";
import { offer } from "./offer";

const onThisComputer = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);

export function PairScreen() {
  const offered = offer.value?.code;
  const [typed, setTyped] = useState("");
  const [name, setName] = useState(defaultDeviceName);
  const [error, setError] = useState("");
  const { busy, run } = useAction(setError);

  const pair = () =>
    run(async () => {
      setError("");
      const paired = await api
        .pair(offered ?? typed, name.trim() || defaultDeviceName())
        .catch(forgetIfRefused);
      offer.value = null;
      addPairing({ address: location.origin, token: paired.token, device: paired.deviceId });
    });

  // A phone's camera may open the link in a browser other than the one its owner means to pair.
  useEffect(() => {
    if (offered && onThisComputer) pair();
  }, [offered]);

  return (
    <main class="scroller">
      <form
        class="column pair"
        onSubmit={(event) => {
          event.preventDefault();
          pair();
        }}
      >
        <img src="/icon.svg" alt="" width="56" height="56" />
        <h1>{t.pair.title}</h1>
        <p class="muted">{offered ? t.pair.offered(location.host) : t.pair.lead}</p>
        {!offered && (
          <>
            <pre class="code">longleash pair</pre>
            <label class="field">
              {t.pair.code}
              <input
                class="short-code"
                value={typed}
                onInput={(event) => setTyped(event.currentTarget.value)}
                placeholder="XXXX-XXXX"
                autocomplete="one-time-code"
                autocapitalize="characters"
                autocorrect="off"
                spellcheck={false}
                required
              />
            </label>
          </>
        )}
        <label class="field">
          {t.pair.name}
          <input value={name} maxLength={60} onInput={(event) => setName(event.currentTarget.value)} />
        </label>
        {error && <Callout tone="danger" title={error} alert />}
        <button type="submit" class="button primary large" disabled={busy}>
          {t.pair.submit}
        </button>
      </form>
    </main>
  );
}

function forgetIfRefused(error: unknown): never {
  if (isRefusal(error, "bad_code")) offer.value = null;
  throw error;
}
