import type { AgentChange } from "../../api/types";
import { host } from "../../data/host";

/** These routes are kept out of the app's list, so that the first load doesn't carry them. */
export const agentsApi = ({ http } = host()) => ({
  form: (id: string) => http.json("get", "/v1/agents/{id}", { path: { id }, slow: true }),
  change: (id: string, body: AgentChange) =>
    http.json("patch", "/v1/agents/{id}", { path: { id }, body, slow: true }),
  remove: (id: string) => http.json("delete", "/v1/agents/{id}", { path: { id } }),
});
