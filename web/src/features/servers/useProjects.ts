import { api } from "../../data/client";
import { useResource } from "../../ui/useResource";
import { recentOf } from "../folders/recentFolders";

/** Returns the folders of recent sessions. */
export function useProjects() {
  const { data } = useResource(() => api.folders(), []);
  return data ? recentOf(data) : [];
}
