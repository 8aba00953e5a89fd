import { isApiError } from "../../api/http";
import { useRevision } from "../../data/computer/useRevision";
import { useResource } from "../../ui/useResource";
import { startApi } from "./api";

/**
 * A folder's branches. They are null if it is not in git, or is no folder, as with a half-typed path. They are
 * undefined while that is not known, and `error` then says why, if the request has failed.
 */
export function useBranches(folder: string) {
  const reconnections = useRevision(() => false);
  const read = () =>
    startApi()
      .branches(folder)
      .catch((error) => (isApiError(error, "invalid") ? null : Promise.reject(error)));
  const { data, error, reload } = useResource(
    async () => (folder ? read() : undefined),
    [folder, reconnections],
  );
  // After a failure, the data would be that of the folder before.
  return { branches: error ? undefined : data, error, reload };
}
