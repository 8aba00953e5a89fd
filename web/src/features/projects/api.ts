import type { ProjectChange } from "../../api/types";
import { host } from "../../data/host";

/** These routes are kept out of `api/routes.ts`, so that the first load doesn't carry them. */
export const projectsApi = (http = host().http) => ({
  list: () => http.json("get", "/v1/projects"),
  ofFolder: (path: string) => http.json("get", "/v1/project", { query: { path } }),
  change: (body: ProjectChange) => http.json("patch", "/v1/project", { body }),
  remove: (path: string) => http.json("delete", "/v1/project", { query: { path } }),
});
