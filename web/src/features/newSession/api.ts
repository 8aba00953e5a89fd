import type { NewSession, WorktreeMove } from "../../api/types";
import { host } from "../../data/host";

/** These routes are kept out of `api/routes.ts`, so that the first load doesn't carry them. */
export const startApi = (http = host().http) => ({
  create: (body: NewSession) => http.json("post", "/v1/sessions", { body, slow: true }),
  options: (id: string) => http.json("get", "/v1/agents/{id}/options", { path: { id }, slow: true }),
  branches: (path: string) => http.json("get", "/v1/branches", { query: { path } }),
  previewMove: (id: string) =>
    http.json("get", "/v1/sessions/{id}/worktree/preview", { path: { id }, slow: true }),
  moveToWorktree: (id: string, body: WorktreeMove) =>
    http.json("post", "/v1/sessions/{id}/worktree", { path: { id }, body, slow: true }),
});
