import type { ComponentChildren } from "preact";
import { fields, readable } from "../acp/json";
import type { ToolCall } from "../acp/toolCall";
import { t } from "../i18n";
import { Diff } from "../text/Diff";
import { Exact } from "../text/Exact";
import { LongText } from "../text/LongText";
import { relativeTo } from "../text/path";
import { Disclosure } from "../ui/Disclosure";
import { Icon } from "../ui/Icon";

/** More than a shell takes as one argument, so a command that can run is shown whole. */
const WHOLE_CHARS = 140_000;

type Props = { call: ToolCall; folder: string; children?: ComponentChildren };

/** What a tool call would do: its command or its diffs, else all that is known of it. */
export function Request({ call, folder, children }: Props) {
  const command = call.command || (call.kind === "execute" ? call.title : "");
  const speaksForItself = Boolean(call.command) || call.diffs.length > 0;
  const otherPaths = call.paths.filter((path) => !call.diffs.some((diff) => diff.path === path));
  const hasOtherInput = Object.keys(fields(call.input)).some((name) => name !== "command" && name !== "cwd");
  return (
    <>
      {command && <Code text={command} />}
      {!command && !speaksForItself && call.title && (
        <p class="plain">
          <LongText text={call.title} limit={WHOLE_CHARS} exact />
        </p>
      )}
      {call.diffs.map((diff) => (
        <Diff diff={diff} folder={folder} />
      ))}
      {otherPaths.map((path) => (
        <p class="path location">
          <Icon name="read" />
          <span>
            <Exact text={relativeTo(folder, path)} />
          </span>
        </p>
      ))}
      {!speaksForItself && <Code text={readable(call.input)} />}
      {children}
      {speaksForItself && hasOtherInput && (
        <Disclosure summary={<span class="line-text">{t.approval.wholeInput}</span>}>
          {() => <Code text={readable(call.input)} />}
        </Disclosure>
      )}
    </>
  );
}

function Code({ text }: { text: string }) {
  if (!text) return null;
  return (
    <pre class="code">
      <LongText text={text} limit={WHOLE_CHARS} exact />
    </pre>
  );
}
