import { useId, useState } from "preact/hooks";
import type { FormField } from "../../../api/types";
import { TextButton } from "../../../ui/Button";
import { t } from "../../../ui/i18n";
import { boundsOf, type FieldValue } from "./values";

type Props = { field: FormField; value: FieldValue; problem?: string; onChange(value: FieldValue): void };
type ControlProps = Props & { id: string };

export function QuestionField(props: Props) {
  const { field, value, problem, onChange } = props;
  const id = useId();
  const bounds = boundsOf(field);
  const Control = {
    text: TypedInput,
    number: TypedInput,
    integer: TypedInput,
    boolean: YesOrNo,
    choice: ChoiceList,
    choices: ChoiceList,
  }[field.type];
  return (
    <fieldset class="question-field" aria-labelledby={id} data-problem={problem}>
      <p class="row-line">
        <strong id={id}>{field.title ?? field.name}</strong>
        {field.required && <span class="detail">{t.question.required}</span>}
      </p>
      {field.description && <p class="muted plain">{field.description}</p>}
      <Control {...props} id={id} />
      {!field.required && (field.type === "boolean" || field.type === "choice") && (
        <TextButton
          look="quiet"
          label={t.question.clear}
          disabled={value === ""}
          onClick={() => onChange("")}
        />
      )}
      {(problem || bounds) && (
        <p id={`${id}-note`} class={problem ? "send-error" : "detail"} role={problem ? "alert" : undefined}>
          {problem ?? bounds}
        </p>
      )}
    </fieldset>
  );
}

function TypedInput({ id, field: { type, format, min, required }, value, problem, onChange }: ControlProps) {
  // The input is uncontrolled, so that a render can't interrupt IME composition.
  const [defaultValue] = useState(String(value));
  const shared = {
    defaultValue,
    required,
    "aria-labelledby": id,
    "aria-describedby": problem && `${id}-note`,
    "aria-invalid": Boolean(problem),
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onChange(currentTarget.value),
  };
  if (type !== "text") {
    // The iOS number pads have no minus key, so use one only if negative numbers aren't allowed.
    const pad = type === "integer" ? "numeric" : "decimal";
    return <input {...shared} inputMode={min !== null && min >= 0 ? pad : "text"} />;
  }
  if (format === "email") return <input {...shared} type="email" />;
  if (format === "uri") return <input {...shared} type="url" />;
  if (format === "date") return <input {...shared} type="date" />;
  if (format === "date-time") return <input {...shared} type="datetime-local" />;
  return <textarea {...shared} class="note-field" rows={2} />;
}

function YesOrNo({ field, value, onChange }: ControlProps) {
  return (
    <div class="segments">
      {[true, false].map((answer) => (
        <button
          type="button"
          aria-pressed={value === answer}
          onClick={() => onChange(value === answer && !field.required ? "" : answer)}
        >
          {answer ? t.question.yes : t.question.no}
        </button>
      ))}
    </div>
  );
}

function ChoiceList({ id, field, value, onChange }: ControlProps) {
  const picked = (choice: string) => (Array.isArray(value) ? value.includes(choice) : value === choice);
  function toggle(choice: string) {
    if (!Array.isArray(value)) return onChange(picked(choice) && !field.required ? "" : choice);
    onChange(picked(choice) ? value.filter((other) => other !== choice) : [...value, choice]);
  }
  return (
    <div class="rows">
      {field.choices.map((choice) => (
        <label key={choice.value} class="row compact">
          <input
            type={field.type === "choices" ? "checkbox" : "radio"}
            name={id}
            checked={picked(choice.value)}
            onClick={() => toggle(choice.value)}
          />
          <span class="row-text">
            {choice.name}
            {choice.description && <span class="detail">{choice.description}</span>}
          </span>
        </label>
      ))}
    </div>
  );
}
