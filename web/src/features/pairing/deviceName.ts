import { t } from "../../ui/i18n";

// A user agent string also names other systems and browsers, so order matters here: the first match wins.
const SYSTEMS = {
  iPhone: /iPhone/,
  iPad: /iPad/,
  Android: /Android/,
  Mac: /Mac/,
  Windows: /Windows/,
  Linux: /Linux|CrOS/,
};
const BROWSERS = { Edge: /Edg/, Firefox: /Firefox/, Chrome: /Chrome/, Safari: /Safari/ };

export function defaultDeviceName() {
  const first = (patterns: Record<string, RegExp>) =>
    Object.entries(patterns).find(([, pattern]) => pattern.test(navigator.userAgent))?.[0];
  const system = first(SYSTEMS);
  const browser = first(BROWSERS);
  // An iPad's user agent says "Mac", but no Mac has a touch screen.
  if (system === "Mac" && navigator.maxTouchPoints > 1) return "iPad";
  if (system === "iPhone" || system === "iPad" || system === "Android") return system;
  return system && browser ? t.pair.browserOn(browser, system) : t.pair.someBrowser;
}
