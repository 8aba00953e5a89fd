import type { NewComparison } from "../../api/types";
import { host } from "../../data/host";

/** These routes are kept out of the app's list, so that the first load doesn't carry them. */
export const compareApi = ({ http } = host()) => ({
  start: (body: NewComparison) => http.json("post", "/v1/comparisons", { body, slow: true }),
  get: (id: string) => http.json("get", "/v1/comparisons/{id}", { path: { id } }),
  keep: (id: string, session: string) =>
    http.json("post", "/v1/comparisons/{id}/keep", { path: { id }, body: { session }, slow: true }),
  end: (id: string, discard: boolean) =>
    http.json("delete", "/v1/comparisons/{id}", { path: { id }, query: { discard }, slow: true }),
});
