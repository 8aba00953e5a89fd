import type { Resolution } from "../../api/types";
import { Disclosure } from "../../ui/Disclosure";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { LongText } from "../../ui/text/LongText";
import { describeResolution } from "../../ui/text/resolution";

const PREVIEW_CHARS = 200;

export function QuestionEntry({ message, outcome }: { message: string; outcome?: Resolution }) {
  const line = (
    <>
      <Icon name="question" />
      <span class={outcome ? "line-state" : "line-state asking"}>
        {outcome ? describeResolution(t.outcome, outcome, true) : t.question.waiting}
      </span>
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
