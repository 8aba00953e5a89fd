import { host } from "../../data/host";

export type Adoption = { agent: string; cwd: string; adopt: string; closed?: boolean; fork?: boolean };

/** These routes are kept out of `api/routes.ts`, so that the first load doesn't carry them. */
export const adoptionApi = (http = host().http) => ({
  list: (id: string) => http.json("get", "/v1/agents/{id}/sessions", { path: { id }, slow: true }),
  adopt: (body: Adoption) => http.json("post", "/v1/sessions", { body, slow: true }),
});
