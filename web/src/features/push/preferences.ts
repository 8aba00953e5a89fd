import { computed, signal } from "@preact/signals";
import { loadJson, save } from "../../data/storage";

type Preferences = { on: boolean; private: boolean; allowButton: boolean };

const read = (): Preferences => ({
  on: false,
  private: false,
  allowButton: false,
  ...loadJson<Partial<Preferences>>("notifications"),
});

export const pushSupported =
  "serviceWorker" in navigator && "PushManager" in window && "Notification" in window;

const readPermission = () => (pushSupported ? Notification.permission : "denied");

/** They hold for every computer. */
export const preferences = signal(read());
export const permission = signal(readPermission());
export const pushOn = computed(() => preferences.value.on && permission.value === "granted");

addEventListener("storage", ({ key }) => {
  if (!key?.endsWith(".notifications")) return;
  permission.value = readPermission();
  preferences.value = read();
});

// The person may be back from the system's settings.
document.addEventListener("visibilitychange", () => {
  permission.value = readPermission();
});

export function setPreferences(change: Partial<Preferences>) {
  preferences.value = { ...preferences.peek(), ...change };
  save("notifications", JSON.stringify(preferences.peek()));
}

/** Call it straight from a tap, or iOS won't ask. */
export async function turnOnPush() {
  permission.value = await Notification.requestPermission();
  setPreferences({ on: permission.peek() === "granted" });
  return pushOn.peek();
}
