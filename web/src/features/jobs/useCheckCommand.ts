import { useEffect } from "preact/hooks";
import type { Session } from "../../api/types";
import { useRevision } from "../../data/computer/useRevision";
import { onWake } from "../../data/computer/wake";
import { useResource } from "../../ui/useResource";
import { jobsApi } from "./api";

/**
 * The project's check, or null if it has none. Asking for it has the daemon look at the files, which the user may have
 * edited while they were away. If that makes the result stale, an event updates the session.
 */
export function useCheckCommand({ id, cwd }: Session) {
  const revision = useRevision(({ type }) => type === "project_changed");
  const { data, error, reload } = useResource(() => jobsApi().check(id), [id, cwd, revision]);
  useEffect(() => {
    const stopWaking = onWake(reload);
    addEventListener("focus", reload);
    return () => {
      stopWaking();
      removeEventListener("focus", reload);
    };
  }, []);
  return { command: data?.command, error, reload };
}
