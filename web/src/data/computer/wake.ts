/**
 * Calls `wake` whenever a socket may be dead although it still looks open: when a frozen tab resumes, or when the
 * network changes. Returns a function that stops listening.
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
