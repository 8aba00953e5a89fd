/**
 * Calls `wake` whenever a socket may have died while still reading as open: back from a frozen tab,
 * or on another network. Gives the function that stops it.
 */
export function onWake(wake: () => void) {
  const stopped = new AbortController();
  const options = { signal: stopped.signal };
  const ifVisible = () => document.hidden || wake();
  document.addEventListener("visibilitychange", ifVisible, options);
  addEventListener("pageshow", (event) => event.persisted && ifVisible(), options);
  addEventListener("online", ifVisible, options);
  addEventListener("offline", ifVisible, options);
  return () => stopped.abort();
}
