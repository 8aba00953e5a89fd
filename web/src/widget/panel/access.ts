import { computed, effect } from "@preact/signals";
import { Http, isApiError } from "../../api/http";
import { routes } from "../../api/routes";
import type { ConsentRequest } from "../../api/types";
import { pairings, servesApp } from "../../data/pairings";
import { shown } from "./page";
import { retryUntilAnswered, setupError } from "./retry";
import { site, storedSignal } from "./storedSignal";

/** The panel's token, which has the `widget` scope. All its ordinary requests use this token. */
export const token = storedSignal<string | null>("token", null);
/** The pending request for consent. It is stored so that a hot reload doesn't change the code being typed. */
export const consentRequest = storedSignal<ConsentRequest | null>("knock", null);
/** Whether the daemon has refused the panel's last token. It is stored, so that a hot reload still says why. */
export const wasRevoked = storedSignal("revoked", false);

export const http = new Http(() => {
  const used = token.peek() ?? undefined;
  function onUnauthorized() {
    if (!used || token.peek() !== used) return;
    wasRevoked.value = true;
    token.value = null;
  }
  return { address: location.origin, token: used, onUnauthorized };
});

/** The app's device token. The panel can read it only if the browser lets the iframe share the app's storage. */
const deviceToken = computed(() => pairings.value.find(servesApp)?.token);

/** Gets a token whenever the panel is shown without one: by the app's token, or else by the user's consent. */
export function keepAuthorized() {
  effect(() => {
    if (token.value || !shown.value) return;
    const device = deviceToken.value;
    return retryUntilAnswered(async (signal) => {
      const granted = (device && (await tokenFromApp(device, signal))) || (await awaitConsent(signal));
      consentRequest.value = null;
      wasRevoked.value = false;
      token.value = granted;
    });
  });
}

const apiWith = (signal: AbortSignal, token?: string) =>
  routes(new Http(() => ({ address: location.origin, token, signal })));

async function tokenFromApp(device: string, signal: AbortSignal) {
  try {
    return (await apiWith(signal, device).createWidgetToken(site)).token;
  } catch (error) {
    // The app's token or this widget was revoked. In both cases the panel falls back on asking for consent.
    if (!isApiError(error, "unauthorized") && !isApiError(error, "forbidden")) throw error;
  }
}

async function awaitConsent(signal: AbortSignal) {
  const anonymous = apiWith(signal);
  for (;;) {
    consentRequest.value ??= await anonymous.requestConsent(site);
    const { secret } = consentRequest.value;
    setupError.value = null;
    try {
      const claimed = await anonymous.claimWidgetToken(secret);
      if (claimed?.token) return claimed.token;
    } catch (error) {
      if (!isApiError(error, "unauthorized") && !isApiError(error, "bad_code")) throw error;
      if (consentRequest.value?.secret === secret) consentRequest.value = null;
    }
  }
}
