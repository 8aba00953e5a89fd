import type { Verdict } from "../../api/types";
import { Icon } from "../../ui/Icon";
import { lookUp, t } from "../../ui/i18n";
import { Phrase } from "../../ui/text/Phrase";
import { RuleText } from "./RuleText";

const WARNINGS: Verdict["code"][] = ["secret", "git", "agent_settings", "longleash", "tool_changed"];
/** A verdict's subject is shortened to this length, since the request beside it shows the full text. */
const SUBJECT_CHARS = 120;

export const isWarning = ({ code }: Verdict) => WARNINGS.includes(code);

/** Tells the user why a call needs approval. Sensitive reasons are styled as a warning. */
export function VerdictNote({ verdict }: { verdict: Verdict }) {
  const warns = isWarning(verdict);
  return (
    <span class={warns ? "why callout danger" : "why"} role="note">
      <Icon name={warns ? "warning" : "info"} />
      <span>
        <VerdictReason verdict={verdict} />
      </span>
    </span>
  );
}

/** Puts the policy's reason for a verdict into words. */
export function VerdictReason({ verdict }: { verdict: Verdict }) {
  const { action, code, subject, rules, message } = verdict;
  if (code === "rule" && rules.length) {
    return (
      <>
        {t.why.rule[action]}{" "}
        {rules.map((rule, index) => (
          <>
            {index > 0 && "; "}
            <RuleText rule={rule} />
          </>
        ))}
      </>
    );
  }
  if (code === "default") {
    const text = action === "ask" && subject ? t.why.uncovered : t.why.default[action];
    return <Phrase text={text} values={{ subject: subject && shorten(subject) }} />;
  }
  if (code === "tool_default") return t.why.default[action];
  if (code === "rate_limit") return <Phrase text={t.why.rateLimit} values={{ subject }} />;
  const sentence = code === "tool_rule" ? t.why.toolRule[action] : lookUp(t.why.codes, code);
  if (!sentence) return message;
  return (
    <Phrase
      text={subject ? `${sentence}: {subject}` : `${sentence}.`}
      values={{ subject: subject && shorten(subject) }}
    />
  );
}

/** Cuts out the middle, because a command is recognized by its start and a path by its end. */
const shorten = (text: string) =>
  text.length > SUBJECT_CHARS
    ? `${text.slice(0, SUBJECT_CHARS / 2)}…${text.slice(-SUBJECT_CHARS / 2)}`
    : text;
