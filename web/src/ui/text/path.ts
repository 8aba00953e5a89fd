export const baseName = (path: string) => path.split(/[\\/]/).findLast(Boolean) ?? path;

export const childPath = (folder: string, name: string) => `${folder.replace(/\/$/, "")}/${name}`;

/** Makes `path` relative to `folder` if it is clearly inside it, and otherwise returns it unchanged. */
export function relativeTo(folder: string, path: string) {
  const prefix = childPath(folder, "");
  return path.startsWith(prefix) && !path.includes("/../") ? path.slice(prefix.length) : path;
}

const PATH_CHARS = /^[\p{L}\p{M}\d_.~@+/[\]()$-]{2,300}$/u;
/** A name with no folder needs a known ending, or else `console.log` and `user.id` would count. */
const FILE_NAME =
  /\/$|\/.*\.[a-z]\w*$|(^|\/)(\.(env|git|\w+rc)[\w.]*|(Make|Docker)file)$|\w\.([cm]?[jt]sx?|json|md|rs|py|go|rb|java|kt|swift|php|[ch](pp)?|s?css|html|vue|svelte|svg|png|jpg|toml|ya?ml|xml|sql|sh|txt)$/;

/** Whether a piece of code in a message reads as a path, such as `src/main.rs:12`. */
export function looksLikePath(code: string) {
  const path = code.replace(/(:|#L)\d[\dL:-]*$/, "");
  return PATH_CHARS.test(path) && FILE_NAME.test(path);
}
