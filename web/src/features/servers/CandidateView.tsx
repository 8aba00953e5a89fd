import type { ServerCandidate, Wording } from "../../api/types";
import { Callout } from "../../ui/Callout";
import { lookUp, t } from "../../ui/i18n";
import { translated } from "../../ui/i18n/daemon";
import { DaemonMessage } from "../../ui/text/DaemonMessage";
import { ExactText } from "../../ui/text/ExactText";
import { type Fact, Facts } from "../../ui/text/Facts";
import { words as secretWords } from "../secrets/i18n";
import { rulesFact } from "./facts";
import { words } from "./i18n";

const lines = (pairs: string[][], between: string) => pairs.map((pair) => pair.join(between)).join("\n");

/** Shows everything that the user agrees to by adding a server, with nothing shortened. */
export function CandidateView({ candidate, more }: { candidate: ServerCandidate; more: Fact[] }) {
  const { target, cwd, env, headers, tools, secrets, warnings, problem } = candidate;
  return (
    <div class="stack candidate">
      {target && (
        <pre class="code">
          <ExactText text={target} />
        </pre>
      )}
      <Facts
        facts={[
          [t.approval.runsIn, cwd],
          [secretWords.fields.env.title, lines(env, "=")],
          [secretWords.fields.headers.title, lines(headers, ": ")],
          [secretWords.created, secrets.join("\n")],
          ...more,
          rulesFact(tools),
        ]}
      />
      {problem && <Remark tone="danger" titles={words.addServer.problems} {...problem} />}
      {warnings.map((warning) => (
        <Remark tone="waiting" titles={words.addServer.warnings} {...warning} />
      ))}
    </div>
  );
}

type RemarkProps = {
  tone: "danger" | "waiting";
  titles: Record<string, string>;
  code: string;
  message: string;
  wording?: Wording | null;
};

/** Shows a translated title, with the daemon's message below it because only that has the details. */
function Remark({ tone, titles, code, message, wording }: RemarkProps) {
  const title = lookUp(titles, code);
  return (
    <Callout tone={tone} title={title ?? translated(message, wording)}>
      {title && <DaemonMessage text={message} wording={wording} />}
    </Callout>
  );
}
