import type { NewShipment } from "../../api/types";
import { host } from "../../data/host";

/** These routes are kept out of the app's list, so that the first load doesn't carry them. */
export const shipApi = ({ http } = host()) => ({
  plan: (id: string, base?: string) =>
    http.json("get", "/v1/sessions/{id}/ship", { path: { id }, query: { base }, slow: true }),
  /** The answer waits for the project's check, which may take any time, so only `signal` limits the request. */
  ship: (id: string, body: NewShipment, signal: AbortSignal) =>
    http.json("post", "/v1/sessions/{id}/ship", { path: { id }, body, signal }),
  resolve: (id: string, body: { id: string; base?: string }) =>
    http.json("post", "/v1/sessions/{id}/ship/resolve", { path: { id }, body, slow: true }),
  cleanUp: (id: string, discard: boolean) =>
    http.json("delete", "/v1/sessions/{id}/worktree", {
      path: { id },
      query: { archive: true, discard },
      slow: true,
    }),
});
