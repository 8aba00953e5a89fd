import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { ApprovalReply, Question } from "../../../api/types";
import { t } from "../../../ui/i18n";
import { ScrollBox } from "../../../ui/ScrollBox";
import { LongText } from "../../../ui/text/LongText";
import type { TapGuard } from "../../../ui/useTapGuard";
import { QuestionField } from "./QuestionField";
import { answerOf, type FieldValue, initialValue, problemOf } from "./values";
import "./question.css";

/** Unsent answers by approval id, so that a form survives being hidden. They may be secrets, so aren't stored. */
const unfinished = new Map<string, FieldValue[]>();

type Props = {
  id: string;
  question: Question;
  disabled: boolean;
  guarded: TapGuard;
  onAnswer(reply: ApprovalReply): void;
  /** Content to show just above the buttons. */
  children: ComponentChildren;
};

export function QuestionForm({
  id,
  question: { message, fields },
  disabled,
  guarded,
  onAnswer,
  children,
}: Props) {
  const [values, setValues] = useState(() => unfinished.get(id) ?? fields.map(initialValue));
  const [failedSubmits, setFailedSubmits] = useState(0);
  const entries = fields.map((field, index) => ({ field, value: values[index] ?? "" }));

  useLayoutEffect(
    () => document.querySelector(".question-field[data-problem]")?.scrollIntoView({ block: "nearest" }),
    [failedSubmits],
  );

  function change(index: number, value: FieldValue) {
    const changed = (unfinished.get(id) ?? values).with(index, value);
    unfinished.set(id, changed);
    setValues(changed);
  }

  function submit() {
    if (entries.some(({ field, value }) => problemOf(field, value)))
      return setFailedSubmits(failedSubmits + 1);
    const content = Object.fromEntries(
      entries.map(({ field, value }) => [field.name, answerOf(field, value)]),
    );
    onAnswer({ decision: "allow", content });
  }

  const button = (look: string, label: string, action: () => void) => (
    <button
      type="button"
      class={look}
      disabled={disabled}
      // Keep the focus in the field. Otherwise the keyboard would close and move the card during the tap.
      onMouseDown={(event) => event.preventDefault()}
      {...guarded(action)}
    >
      {label}
    </button>
  );

  return (
    <>
      <ScrollBox class="approval-body question">
        <p class="plain">
          <LongText text={message} />
        </p>
        {entries.map(({ field, value }, index) => (
          <QuestionField
            key={field.name}
            field={field}
            value={value}
            problem={failedSubmits ? problemOf(field, value) : undefined}
            onChange={(value) => change(index, value)}
          />
        ))}
      </ScrollBox>
      {children}
      <div class="approval-more">
        {button("text-button quiet", t.question.dismiss, () => onAnswer({ decision: "cancel" }))}
      </div>
      <div class="approval-actions">
        {button("button large", t.question.decline, () => onAnswer({ decision: "deny" }))}
        {button("button primary large", t.question.submit, submit)}
      </div>
    </>
  );
}
