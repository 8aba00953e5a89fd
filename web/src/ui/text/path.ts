export const baseName = (path: string) => path.split(/[\\/]/).findLast(Boolean) ?? path;

export const childPath = (folder: string, name: string) => `${folder.replace(/\/$/, "")}/${name}`;

/** Makes `path` relative to `folder` if it is clearly inside it, and otherwise returns it unchanged. */
export function relativeTo(folder: string, path: string) {
  const prefix = childPath(folder, "");
  return path.startsWith(prefix) && !path.includes("/../") ? path.slice(prefix.length) : path;
}
