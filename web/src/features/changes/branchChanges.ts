import { Http } from "../../api/http";
import type { ChangedFile } from "../../api/types";
import { host } from "../../data/host";

const http = new Http(() => host().http.target());

export const branchChanges = (id: string) =>
  http.json("get", "/v1/sessions/{id}/branch", { path: { id }, slow: true });

export const branchDiff = (id: string, mergeBase: string, { path, oldPath }: ChangedFile) =>
  http.json("get", "/v1/sessions/{id}/branch/diff", {
    path: { id },
    query: { mergeBase, path, oldPath: oldPath ?? undefined },
    slow: true,
  });
