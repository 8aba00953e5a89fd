import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Job } from "../../api/types";
import { t } from "../../ui/i18n";
import { words } from "./i18n";
import { useJobOutput } from "./useJobOutput";
import "./jobs.css";

/** Laying out much more than this at each update would make a phone stutter. */
const STEP_CHARS = 20_000;

type Props = {
  session: string;
  job: string;
  /** Renders something below the output, from the job's latest state. */
  children?(job: Job): ComponentChildren;
};

/** A job's output, live while it runs. It stays scrolled to the end unless the user has scrolled up. */
export const JobOutput = (props: Props) => <Output key={props.job} {...props} />;

function Output({ session, job: id, children }: Props) {
  const { job, text, isCut, error } = useJobOutput(session, id);
  const [limit, setLimit] = useState(STEP_CHARS);
  const box = useRef<HTMLElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);

  const empty = !job ? t.loading : job.state === "running" ? words.output.noneYet : words.output.none;
  return (
    <>
      <section
        ref={box}
        class="code job-output"
        aria-label={words.output.label}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: scrolling is its interaction
        tabIndex={0}
        onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) => {
          atEnd.current = scrollHeight - scrollTop - clientHeight < 8;
        }}
      >
        {text.length > limit ? (
          <button type="button" class="show-more" onClick={() => setLimit(limit + 4 * STEP_CHARS)}>
            {words.output.earlier}
          </button>
        ) : (
          isCut && <p class="detail">{words.output.cut}</p>
        )}
        {text.slice(-limit) || (!isCut && !error && <p class="detail">{empty}</p>)}
      </section>
      {error && <p class="detail failure">{error}</p>}
      {job && children?.(job)}
    </>
  );
}
