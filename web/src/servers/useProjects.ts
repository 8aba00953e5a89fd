import { api } from "../api/client";
import { recentOf } from "../home/recentFolders";
import { useResource } from "../ui/useResource";

/** The folders of recent sessions. */
export function useProjects() {
  const { answer } = useResource(() => api.folders(), []);
  return answer ? recentOf(answer) : [];
}
