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

/** This device's notification preferences, which apply to every paired computer. */
export const preferences = signal(read());
export const permission = signal(readPermission());
export const pushOn = computed(() => preferences.value.on && permission.value === "granted");

addEventListener("storage", ({ key }) => {
  if (!key?.endsWith(".notifications")) return;
  permission.value = readPermission();
  preferences.value = read();
});

// The user may have changed the permission in the system's settings while the page was hidden.
document.addEventListener("visibilitychange", () => {
  permission.value = readPermission();
});

export function setPreferences(change: Partial<Preferences>) {
  preferences.value = { ...preferences.peek(), ...change };
  save("notifications", JSON.stringify(preferences.peek()));
}

/** Call this directly from a tap's handler. Otherwise iOS doesn't show the permission prompt. */
export async function turnOnPush() {
  permission.value = await Notification.requestPermission();
  setPreferences({ on: permission.peek() === "granted" });
  return pushOn.peek();
}
