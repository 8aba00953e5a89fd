import { computed, effect, signal } from "@preact/signals";
import { computers } from "../../data/computer/computers";
import { pairingOffer } from "../../data/pairingOffer";
import { servesApp } from "../../data/pairings";
import { afterSheets } from "../../ui/navigation";

const servingDaemon = computed(() => computers.value.find(servesApp)?.info.value);

/** Registers the service worker that caches the app, and reloads the page when the daemon serves a new build. */
export function keepAppCurrent() {
  const workers: ServiceWorkerContainer | undefined = navigator.serviceWorker;
  const outdated = signal(false);

  // If a service worker controls the page, a reload gets the new build only after the new worker has taken over.
  let controlled = Boolean(workers?.controller);
  workers?.addEventListener("controllerchange", () => {
    outdated.value ||= controlled;
    controlled = true;
  });

  let running: string | undefined;
  servingDaemon.subscribe((daemon) => {
    if (!daemon) return;
    running ??= daemon.build;
    if (daemon.build !== running && !controlled) outdated.value = true;
    // Errors are ignored: a self-signed certificate can't have a worker, and the next connection tries again.
    workers
      ?.register("/sw.js")
      .then((registration) => registration.update())
      .catch(() => {});
  });

  // A pairing code has been removed from the URL, so don't reload until it has been used.
  effect(() => {
    if (outdated.value && !pairingOffer.value) afterSheets(() => location.reload());
  });
}
