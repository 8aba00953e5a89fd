import { useResource } from "../../ui/useResource";
import { startApi } from "./api";

/** A folder's branches, or null if it is not in git. A half-typed path makes the request fail, and counts as that. */
export function useBranches(folder: string) {
  const read = () =>
    startApi()
      .branches(folder)
      .catch(() => null);
  return useResource(async () => (folder ? read() : undefined), [folder]).data;
}
