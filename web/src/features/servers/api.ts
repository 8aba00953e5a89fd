import type { ServerChange } from "../../api/types";
import { host } from "../../data/host";

/** These routes are kept out of the app's list, so that the first load doesn't carry them. */
export const serversApi = ({ http } = host()) => ({
  form: (name: string) => http.json("get", "/v1/mcp/servers/{name}", { path: { name }, slow: true }),
  change: (name: string, body: ServerChange) =>
    http.json("patch", "/v1/mcp/servers/{name}", { path: { name }, body, slow: true }),
});
