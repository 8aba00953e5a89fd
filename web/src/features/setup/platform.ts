import { computed, signal } from "@preact/signals";
import { computers } from "../../data/computer/computers";
import { servesApp } from "../../data/pairings";

const userAgent = navigator.userAgent;

// An iPad's user agent says "Mac", but no Mac has a touch screen.
export const isApple =
  /iPhone|iPad/.test(userAgent) || (/Mac/.test(userAgent) && navigator.maxTouchPoints > 1);
export const isPhone = isApple || /Android/.test(userAgent);
export const onThisComputer = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);

const installed = signal(
  matchMedia("(display-mode: standalone)").matches || Reflect.get(navigator, "standalone"),
);

/** The event that opens the browser's install prompt, in browsers that provide one. */
export const installPrompt = signal<(Event & { prompt(): Promise<unknown> }) | null>(null);

addEventListener("beforeinstallprompt", (event) => {
  installPrompt.value = event as typeof installPrompt.value;
});
addEventListener("appinstalled", () => {
  installed.value = true;
});

/** Whether this origin can register a service worker, which both installing and notifications need. */
export const isTrustedOrigin = computed(() => {
  if (!isSecureContext) return false;
  if (onThisComputer && location.protocol === "http:") return true;
  const listed = computers.value
    .find(servesApp)
    ?.info.value?.addresses.find(({ url }) => url === location.origin);
  // Until the daemon has answered, assume that a bare IP address has a self-signed certificate.
  return listed?.trusted ?? !/^[\d.]+$|^\[/.test(location.hostname);
});

export const shouldInstall = computed(() => isPhone && isTrustedOrigin.value && !installed.value);
