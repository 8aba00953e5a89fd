import { signal } from "@preact/signals";
import { load, save } from "../storage";

export const token = signal(load("token"));

export function setToken(value: string | null) {
  save("token", value);
  token.value = value;
}

// Another tab may pair, or learn that this device was revoked.
addEventListener("storage", () => {
  token.value = load("token");
});
