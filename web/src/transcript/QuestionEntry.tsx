import { t } from "../i18n";
import { LongText } from "../text/LongText";
import { whoIs } from "../text/whoIs";
import { Disclosure } from "../ui/Disclosure";
import { Icon } from "../ui/Icon";
import type { Outcome } from "./fold";

const PREVIEW_CHARS = 200;

export function QuestionEntry({ message, outcome }: { message: string; outcome?: Outcome }) {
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

function describe(outcome?: Outcome) {
  if (!outcome) return t.question.waiting;
  const { decision, by } = outcome;
  return decision === "cancelled" ? t.question.cancelled : t.question[decision](whoIs(by));
}
