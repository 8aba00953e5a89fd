import type { Leash, Widening } from "../../api/types";
import { host } from "../../data/host";

/** These routes are kept out of `api/routes.ts`, so that the first load doesn't carry them. */
export const leashApi = (http = host().http) => ({
  set: (id: string, leash: Leash) =>
    http.json("post", "/v1/sessions/{id}/leash", { path: { id }, body: { leash }, slow: true }),
  fence: (id: string) => http.json("get", "/v1/sessions/{id}/fence", { path: { id } }),
  widen: (id: string, body: Widening) => http.json("post", "/v1/sessions/{id}/fence", { path: { id }, body }),
});
