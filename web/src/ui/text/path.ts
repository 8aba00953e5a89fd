export const baseName = (path: string) => path.split(/[\\/]/).findLast(Boolean) ?? path;

export const childPath = (folder: string, name: string) => `${folder.replace(/\/$/, "")}/${name}`;

/** A path as seen from `folder`, where it is plainly inside it. */
export function relativeTo(folder: string, path: string) {
  const prefix = childPath(folder, "");
  return path.startsWith(prefix) && !path.includes("/../") ? path.slice(prefix.length) : path;
}
