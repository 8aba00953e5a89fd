import type { Folders } from "../../api/types";
import { agents } from "../../data/computer/current";

/** The recently used folders, without those that belong to a single agent, such as the demo's. */
export const recentOf = ({ recent }: Folders) =>
  recent.filter((path) => !agents.value.some(({ folder }) => folder === path));
