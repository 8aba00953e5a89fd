import type { ChangedFile } from "../../api/types";
import { host } from "../../data/host";

export const branchChanges = (id: string) =>
  host().http.json("get", "/v1/sessions/{id}/branch", { path: { id }, slow: true });

export const branchDiff = (id: string, mergeBase: string, { path, oldPath }: ChangedFile) =>
  host().http.json("get", "/v1/sessions/{id}/branch/diff", {
    path: { id },
    query: { mergeBase, path, oldPath: oldPath ?? undefined },
    slow: true,
  });
