import { ExactText } from "../../ui/text/ExactText";
import { baseName, relativeTo } from "../../ui/text/path";
import { words } from "./i18n";

type Props = { cwd: string; path: string; onOpen(folder: string): void };

/** The folders above a path, each of which can be opened. A path inside the session's folder starts there. */
export function Breadcrumbs({ cwd, path, onOpen }: Props) {
  const rest = path === cwd ? "" : relativeTo(cwd, path);
  const top = /^(\/|~(?=\/))/.exec(rest)?.[0];
  const names = rest.slice(top?.length).split("/").filter(Boolean);
  const crumbs = [top ?? baseName(cwd), ...names];
  return (
    <nav class="breadcrumbs path" aria-label={words.location}>
      {crumbs.map((name, depth) =>
        depth === names.length ? (
          <strong aria-current="location">
            <ExactText text={name} />
          </strong>
        ) : (
          <button type="button" onClick={() => onOpen([top ?? cwd, ...names.slice(0, depth)].join("/"))}>
            <ExactText text={name === "/" ? name : `${name}/`} />
          </button>
        ),
      )}
    </nav>
  );
}
