import { computed, effect, signal } from "@preact/signals";
import { computers } from "../../data/computer/computers";
import { pairingOffer } from "../../data/pairingOffer";
import { servesApp } from "../../data/pairings";

const servingDaemon = computed(() => computers.value.find(servesApp)?.info.value);

/** Keeps a copy of the app for opening offline, and reloads when the daemon serves another build. */
export function keepAppCurrent() {
  const workers: ServiceWorkerContainer | undefined = navigator.serviceWorker;
  const outdated = signal(false);

  // Under a worker, a reload shows the new build only once that build's worker has taken over.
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
    // A self-signed certificate refuses a worker, and a lost update is tried again at the next connection.
    workers
      ?.register("/sw.js")
      .then((registration) => registration.update())
      .catch(() => {});
  });

  // An offered code has left the address, so a reload would lose it.
  effect(() => {
    if (outdated.value && !pairingOffer.value) location.reload();
  });
}
