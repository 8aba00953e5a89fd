import type { Session } from "../../api/types";
import { useOnReturn } from "../../data/computer/useOnReturn";
import { useRevision } from "../../data/computer/useRevision";
import { useResource } from "../../ui/useResource";
import { jobsApi } from "./api";

/**
 * The project's check, or null if it has none. Asking for it has the daemon look at the files, which the user may have
 * edited while they were away. If that makes the result stale, an event updates the session.
 */
export function useCheckCommand({ id, cwd }: Session) {
  const revision = useRevision(({ type }) => type === "project_changed");
  const { data, error, reload } = useResource(() => jobsApi().check(id), [id, cwd, revision]);
  useOnReturn(reload);
  return { command: data?.command, error, reload };
}
