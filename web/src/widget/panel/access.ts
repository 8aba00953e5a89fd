import { computed, effect } from "@preact/signals";
import { Http, isRefusal } from "../../api/http";
import { routes } from "../../api/routes";
import type { Knock } from "../../api/types";
import { isOwn, pairings } from "../../data/pairings";
import { shown } from "./page";
import { obstacle, persist } from "./retry";
import { site, stored } from "./storedSignal";

/** The `widget` token, which is all that the panel works with. */
export const token = stored<string | null>("token", null);
/** Stored, so that a hot update doesn't change a code that is being typed. */
export const knock = stored<Knock | null>("knock", null);

export const http = new Http(() => {
  const used = token.peek() ?? undefined;
  function onUnauthorized() {
    if (token.peek() === used) token.value = null;
  }
  return { address: location.origin, token: used, onUnauthorized };
});

/** The app's own token is here only where the page shares its storage. */
const deviceToken = computed(() => pairings.value.find(isOwn)?.token);

/** Gets a token whenever the panel is in view without one. */
export function keepAccess() {
  effect(() => {
    if (token.value || !shown.value) return;
    const device = deviceToken.value;
    return persist(async (signal) => {
      const granted = (device && (await mint(device, signal))) || (await awaitConsent(signal));
      knock.value = null;
      token.value = granted;
    });
  });
}

const asking = (signal: AbortSignal, token?: string) =>
  routes(new Http(() => ({ address: location.origin, token, signal })));

async function mint(device: string, signal: AbortSignal) {
  try {
    return (await asking(signal, device).createWidgetToken(site)).token;
  } catch (error) {
    // The app's token is dead, or this widget was revoked. Either way the panel needs a code.
    if (!isRefusal(error, "unauthorized") && !isRefusal(error, "forbidden")) throw error;
  }
}

async function awaitConsent(signal: AbortSignal) {
  const stranger = asking(signal);
  for (;;) {
    knock.value ??= await stranger.requestConsent(site);
    const { secret } = knock.value;
    obstacle.value = null;
    try {
      const claimed = await stranger.claimWidgetToken(secret);
      if (claimed?.token) return claimed.token;
    } catch (error) {
      if (!isRefusal(error, "unauthorized") && !isRefusal(error, "bad_code")) throw error;
      if (knock.value?.secret === secret) knock.value = null;
    }
  }
}
