import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { ApprovalReply, FormField, Question } from "../../../api/types";
import { host } from "../../../data/host";
import { keepAnswer, unsentAnswer } from "../../../data/unsentAnswers";
import { lookUp, t } from "../../../ui/i18n";
import { ScrollBox } from "../../../ui/ScrollBox";
import { LongText } from "../../../ui/text/LongText";
import type { TapGuard } from "../../../ui/useTapGuard";
import { QuestionField } from "./QuestionField";
import { answerOf, type FieldValue, initialValue, looksSecret, problemOf, refusalOf } from "./values";
import "./question.css";

type Props = {
  id: string;
  question: Question;
  /** The fields whose last submitted values the daemon refused, each with what was wrong. */
  wrongFields: Record<string, string>;
  disabled: boolean;
  guarded: TapGuard;
  onAnswer(reply: ApprovalReply): void;
  /** Content to show just above the buttons. */
  children: ComponentChildren;
};

export function QuestionForm({
  id,
  question: { message, fields },
  wrongFields,
  disabled,
  guarded,
  onAnswer,
  children,
}: Props) {
  const { http } = host();
  const [values, setValues] = useState(() => unsentAnswer(http, id).values ?? fields.map(initialValue));
  const [submitted, setSubmitted] = useState(values);
  const [failedSubmits, setFailedSubmits] = useState(0);
  const entries = fields.map((field, index) => ({ field, value: values[index] ?? "" }));

  useLayoutEffect(
    () => document.querySelector(".question-field[data-problem]")?.scrollIntoView({ block: "nearest" }),
    [failedSubmits, JSON.stringify(wrongFields)],
  );

  function change(index: number, value: FieldValue) {
    const changed = (unsentAnswer(http, id).values ?? values).with(index, value);
    const storable = fields.map((field, at) => (looksSecret(field, message) ? "" : (changed[at] ?? "")));
    keepAnswer(http, id, { values: changed }, { values: storable });
    setValues(changed);
  }

  function problemAt(index: number, field: FormField, value: FieldValue) {
    const fault = value === submitted[index] && lookUp(wrongFields, field.name);
    if (fault) return refusalOf(field, fault);
    return failedSubmits ? problemOf(field, value) : undefined;
  }

  function submit() {
    if (entries.some(({ field, value }) => problemOf(field, value)))
      return setFailedSubmits(failedSubmits + 1);
    const content = Object.fromEntries(
      entries.map(({ field, value }) => [field.name, answerOf(field, value)]),
    );
    setSubmitted(values);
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
            problem={problemAt(index, field, value)}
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
