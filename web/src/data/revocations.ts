import { signal } from "@preact/signals";
import { loadJson, save } from "./storage";

/** A computer that has revoked this device. What was written in its `sessions` is kept until this is forgotten. */
export type Revocation = { address: string; device: string; name: string; sessions: string[] };

const read = () => loadJson<Revocation[]>("revocations") ?? [];

export const revocations = signal(read());

addEventListener("storage", ({ key }) => {
  if (key === null || key.endsWith(".revocations")) revocations.value = read();
});

function store(list: Revocation[]) {
  save("revocations", list.length ? JSON.stringify(list) : null);
  revocations.value = list;
}

const without = (device: string) => revocations.peek().filter((other) => other.device !== device);

export const addRevocation = (revocation: Revocation) => store([...without(revocation.device), revocation]);

export const forgetRevocation = (device: string) => store(without(device));
