import { useMemo } from "preact/hooks";
import { t } from "../../ui/i18n";
import { LongText } from "../../ui/text/LongText";
import { useShowMore } from "../../ui/useShowMore";
import { CodeLines } from "./CodeLines";
import { readPatch } from "./patch";

const LINES_AT_A_TIME = 400;

/** Shows one file's diff. */
export function PatchView({ session, path, patch }: { session: string; path: string; patch: string }) {
  const lines = useMemo(() => readPatch(patch), [patch]);
  const { shown, more } = useShowMore(lines ?? [], LINES_AT_A_TIME, t.moreLines);
  if (!lines) {
    return (
      <pre class="code">
        <LongText text={patch} exact />
      </pre>
    );
  }
  return (
    <>
      <CodeLines session={session} path={path} lines={shown} />
      {more}
    </>
  );
}
