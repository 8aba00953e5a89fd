import type { ApprovalOutcome } from "../../data/session/fold";
import { Disclosure } from "../../ui/Disclosure";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { actorName } from "../../ui/text/actorName";
import { LongText } from "../../ui/text/LongText";

const PREVIEW_CHARS = 200;

export function QuestionEntry({ message, outcome }: { message: string; outcome?: ApprovalOutcome }) {
  const line = (
    <>
      <Icon name="question" />
      <span class={outcome ? "line-state" : "line-state asking"}>{describe(outcome)}</span>
      <span class="line-text">{message.slice(0, PREVIEW_CHARS)}</span>
    </>
  );
  return (
    <Disclosure summary={line}>
      {() => (
        <p class="plain">
          <LongText text={message} />
        </p>
      )}
    </Disclosure>
  );
}

function describe(outcome?: ApprovalOutcome) {
  if (!outcome) return t.question.waiting;
  const { decision, by } = outcome;
  return decision === "cancelled" ? t.question.cancelled : t.question[decision](actorName(by));
}
