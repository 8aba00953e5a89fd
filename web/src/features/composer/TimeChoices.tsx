import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { Button } from "../../ui/Button";
import { Form } from "../../ui/Form";
import { formatTime, t } from "../../ui/i18n";
import { useNow } from "../../ui/useNow";
import { useUpcoming } from "../../ui/useUpcoming";

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const MORNING_HOUR = 9;
/** The daemon refuses a time that is over a year ahead. */
const FURTHEST_MS = 364 * 24 * HOUR_MS;

type Props = { session: Session; initial?: string | null; onChoose(time: string): void };

/** Offers a few times for a delayed prompt, and a field for any other. All are in this device's zone. */
export function TimeChoices({ session, initial, onChoose }: Props) {
  // This keeps "In an hour" true while the sheet stays open.
  const now = useNow(10_000);
  const reset = useReset(session);
  const [first] = useState(() => asFieldValue(initial ? Date.parse(initial) : now + HOUR_MS));
  const [latest] = useState(() => asFieldValue(now + FURTHEST_MS));
  const [typed, setTyped] = useState(first);
  const [refused, setRefused] = useState(false);

  const choices = [
    ...(reset ? [{ name: t.later.atReset, time: reset }] : []),
    ...[1, 4].map((hours) => ({
      name: t.later.inHours(hours),
      time: new Date(now + hours * HOUR_MS).toISOString(),
    })),
    { name: t.later.morning, time: nextMorning(now).toISOString() },
  ];

  function submit() {
    // A date and time with no offset is read in the device's zone.
    const time = new Date(typed);
    if (time.getTime() > Date.now()) onChoose(time.toISOString());
    else setRefused(true);
  }

  return (
    <>
      <div class="rows">
        {choices.map(({ name, time }) => (
          <button key={name} type="button" class="row compact" onClick={() => onChoose(time)}>
            <span class="row-text">{name}</span>
            <time class="detail">{formatTime(time)}</time>
          </button>
        ))}
      </div>
      <Form onSubmit={submit}>
        <label class="field">
          {t.later.other}
          <input
            type="datetime-local"
            max={latest}
            defaultValue={first}
            onInput={({ currentTarget }) => {
              setTyped(currentTarget.value);
              setRefused(false);
            }}
          />
        </label>
        {refused && (
          <p class="send-error" role="alert">
            {t.later.notAhead}
          </p>
        )}
        <Button type="submit" look="primary large" label={t.later.schedule} />
      </Form>
      <p class="detail centered">{t.later.detail}</p>
    </>
  );
}

/** When the agent can work again if it is at a limit, which takes every reached limit to reset. Else the next reset. */
function useReset({ attention, quota }: Session) {
  const byTime = (a: string, b: string) => Date.parse(a) - Date.parse(b);
  const reached = quota.filter(({ reached }) => reached).map(({ resetsAt }) => resetsAt);
  const blocking = useUpcoming([attention?.resetsAt, ...reached]).sort(byTime);
  const all = useUpcoming(quota.map(({ resetsAt }) => resetsAt)).sort(byTime);
  return blocking.at(-1) ?? all[0];
}

function nextMorning(now: number) {
  const morning = new Date(now);
  morning.setHours(MORNING_HOUR, 0, 0, 0);
  if (morning.getTime() <= now) morning.setDate(morning.getDate() + 1);
  return morning;
}

const asFieldValue = (time: number) =>
  new Date(time - new Date(time).getTimezoneOffset() * MINUTE_MS)
    .toISOString()
    .slice(0, "0000-00-00T00:00".length);
