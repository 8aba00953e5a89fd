import { api } from "../../data/client";
import { useResource } from "../../ui/useResource";
import { recentOf } from "../folders/recentFolders";

/** The folders of recent sessions. */
export function useProjects() {
  const { answer } = useResource(() => api.folders(), []);
  return answer ? recentOf(answer) : [];
}
