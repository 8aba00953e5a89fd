import type { ComponentChildren } from "preact";
import { type ToolCall, titleSaysMore } from "../../api/toolCall";
import { type Fields, fields, readable } from "../../api/untrustedJson";
import { Disclosure } from "../../ui/Disclosure";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { Diff } from "../../ui/text/Diff";
import { ExactText } from "../../ui/text/ExactText";
import { FileLink } from "../../ui/text/FileLink";
import { LongText } from "../../ui/text/LongText";
import { relativeTo } from "../../ui/text/path";

/** This is longer than the longest argument that a shell accepts, so a command that can run is never cut. */
const WHOLE_CHARS = 140_000;
/** Arguments of a shell call that don't affect what runs or where, and so can be collapsed. */
const INCIDENTAL = /^(description|timeout(_?(ms|secs|seconds))?)$/i;

type Props = { call: ToolCall; folder: string; children?: ComponentChildren };

/** Shows what a tool call would do: its command or its diffs, or else its whole input. */
export function ToolCallDetails({ call, folder, children }: Props) {
  const command = call.command || (call.kind === "execute" ? call.title : "");
  const diffsSayAll = !call.command && call.kind === "edit" && call.diffs.length > 0;
  const showsTitle = !diffsSayAll && titleSaysMore({ ...call, command });
  const otherPaths = call.paths.filter((path) => !call.diffs.some((diff) => diff.path === path));
  const { shown, folded } = otherArguments(call, diffsSayAll);
  return (
    <>
      {showsTitle && (
        <p class="plain">
          <LongText text={call.title} limit={WHOLE_CHARS} exact />
        </p>
      )}
      <CodeBlock text={command} />
      {call.command && <Arguments values={shown} />}
      {call.diffs.map((diff) => (
        <Diff diff={diff} folder={folder} />
      ))}
      {otherPaths.map((path) => (
        <p class="path location">
          <Icon name="read" />
          <span>
            <FileLink path={path}>
              <ExactText text={relativeTo(folder, path)} />
            </FileLink>
          </span>
        </p>
      ))}
      {!call.command && !diffsSayAll && <CodeBlock text={readable(call.input)} />}
      {children}
      {folded && (
        <Disclosure summary={<span class="line-text">{t.approval.wholeInput}</span>}>
          {() => <CodeBlock text={readable(call.input)} />}
        </Disclosure>
      )}
    </>
  );
}

/** Picks the arguments to show. Any of them, such as a host, may change what a command does, so few are hidden. */
function otherArguments(call: ToolCall, diffsSayAll: boolean) {
  const others = Object.entries(fields(call.input)).filter(
    ([name]) => !(name === "command" && call.command) && !(name === "cwd" && call.cwd),
  );
  const isShell = call.kind === "execute" && call.command !== "";
  const shown = others.filter(([name]) => !diffsSayAll && !(isShell && INCIDENTAL.test(name)));
  return { shown: Object.fromEntries(shown), folded: shown.length < others.length };
}

function Arguments({ values }: { values: Fields }) {
  const lines = Object.entries(values).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  if (!lines.length) return null;
  return (
    <p class="code">
      <LongText text={lines.join("\n")} limit={WHOLE_CHARS} exact />
    </p>
  );
}

export function CodeBlock({ text }: { text: string }) {
  if (!text) return null;
  return (
    <pre class="code">
      <LongText text={text} limit={WHOLE_CHARS} exact />
    </pre>
  );
}
