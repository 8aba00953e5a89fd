import { signal } from "@preact/signals";
import { loadJson, save } from "./storage";

/** The result of pairing. `device` is this device's id on that computer, and the app's key for the computer. */
export type PairedComputer = { address: string; token: string; device: string; name?: string };

const read = () => loadJson<PairedComputer[]>("computers") ?? [];

export const pairings = signal(read());

// Another tab may pair with a computer, or find out that this device was revoked.
addEventListener("storage", ({ key }) => {
  if (key === null || key.endsWith(".computers")) pairings.value = read();
});

function store(list: PairedComputer[]) {
  save("computers", list.length ? JSON.stringify(list) : null);
  pairings.value = list;
}

export const servesApp = ({ address }: { address: string }) => address === location.origin;

/** Saves a pairing, replacing any with the same address. The computer that serves the app is kept first. */
export function addPairing(paired: PairedComputer) {
  const others = pairings.peek().filter(({ address }) => address !== paired.address);
  store(servesApp(paired) ? [paired, ...others] : [...others, paired]);
}

export function namePairing(device: string, name: string) {
  store(pairings.peek().map((paired) => (paired.device === device ? { ...paired, name } : paired)));
}

export function removePairing(device: string) {
  store(pairings.peek().filter((paired) => paired.device !== device));
}
