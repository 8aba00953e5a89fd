import type { components } from "../../../openapi";
import { host } from "../../data/host";

type Schemas = components["schemas"];

export type PullRequest = Schemas["PullRequest"];
export type Details = Schemas["PullRequestDetails"];
export type Check = Schemas["PullRequestCheck"];
export type Comment = Schemas["PullRequestComment"];
export type Method = Schemas["PullRequestMethod"];

/** These routes are kept out of `api/routes.ts`, so that the first load doesn't carry them. Each waits for GitHub. */
export function pullRequestOf(id: string) {
  const { http } = host();
  const request = { path: { id }, slow: true };
  return {
    details: () => http.json("get", "/v1/sessions/{id}/pull-request", request),
    log: (checkId: string) =>
      http.json("get", "/v1/sessions/{id}/pull-request/checks/{checkId}/log", {
        ...request,
        path: { id, checkId },
      }),
    send: (body: Schemas["Feedback"]) =>
      http.json("post", "/v1/sessions/{id}/pull-request/send", { ...request, body }),
    merge: (head: string, method?: Method) =>
      http.json("post", "/v1/sessions/{id}/pull-request/merge", { ...request, body: { head, method } }),
    close: () => http.json("post", "/v1/sessions/{id}/pull-request/close", request),
  };
}
