import { ExactText } from "../../ui/text/ExactText";

/** Shows a path with its folders muted, so that the file's name stands out. */
export function FilePath({ path }: { path: string }) {
  const nameStart = path.lastIndexOf("/") + 1;
  return (
    <span class="path">
      <span class="muted">
        <ExactText text={path.slice(0, nameStart)} />
      </span>
      <strong>
        <ExactText text={path.slice(nameStart)} />
      </strong>
    </span>
  );
}
