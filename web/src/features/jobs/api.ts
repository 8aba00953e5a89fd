import type { JobRequest } from "../../api/types";
import { host } from "../../data/host";

/** These routes are kept out of `api/routes.ts`, so that the first load doesn't carry them. */
export const jobsApi = (http = host().http) => ({
  list: (id: string) => http.json("get", "/v1/sessions/{id}/jobs", { path: { id } }),
  start: (id: string, body: JobRequest) =>
    http.json("post", "/v1/sessions/{id}/jobs", { path: { id }, body, slow: true }),
  output: (id: string, jobId: string, query: { after: number; wait: boolean }, signal: AbortSignal) =>
    http.json("get", "/v1/sessions/{id}/jobs/{jobId}", { path: { id, jobId }, query, signal }),
  stop: (id: string, jobId: string) =>
    http.json("post", "/v1/sessions/{id}/jobs/{jobId}/stop", { path: { id, jobId } }),
  /** Prompts the agent with `text` and the end of the job's output. */
  send: (id: string, jobId: string, text: string) =>
    http.json("post", "/v1/sessions/{id}/jobs/{jobId}/send", { path: { id, jobId }, body: { text } }),
  skipSetup: (id: string) => http.json("delete", "/v1/sessions/{id}/setup", { path: { id } }),
  /** Has the daemon compare the files with those that were checked, so it also notices edits from outside. */
  check: (id: string) => http.json("get", "/v1/sessions/{id}/check", { path: { id }, slow: true }),
});
