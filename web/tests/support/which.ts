import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export function which(program: string) {
  const candidates = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, program));
  return candidates.find((path) => existsSync(path));
}
