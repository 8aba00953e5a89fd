import type { Folders } from "../../api/types";
import { agents } from "../../data/computer/current";

/** Less the folders that belong to one agent, such as the demo's. */
export const recentOf = ({ recent }: Folders) =>
  recent.filter((path) => !agents.value.some(({ folder }) => folder === path));
