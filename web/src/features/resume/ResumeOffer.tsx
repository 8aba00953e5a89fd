import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { Api } from "../../api/routes";
import type { Attention } from "../../api/types";
import { Button } from "../../ui/Button";
import { Icon } from "../../ui/Icon";
import { IconButton } from "../../ui/IconButton";
import { formatTime, t } from "../../ui/i18n";
import { useAction } from "../../ui/useAction";
import { useTapGuard } from "../../ui/useTapGuard";
import { useUpcoming } from "../../ui/useUpcoming";
import "./resume.css";

type Props = {
  api: Api;
  session: string;
  attention: Attention;
  /** Changes when the offer moves in a list, so that a double tap can't also answer the next offer. */
  place?: string;
  /** Names the session, where the screen doesn't. */
  children?: ComponentChildren;
};

/** Says why a session stopped early, and offers to go on: now, or when its usage limit resets. */
export function ResumeOffer({ api, session, attention: { reason, resetsAt }, place = "", children }: Props) {
  const card = useRef<HTMLFieldSetElement>(null);
  const [reset] = useUpcoming([resetsAt]);
  const guarded = useTapGuard(card, place + reset);
  const { busy, run } = useAction();
  const resume = (notBefore?: string) =>
    guarded(() => run(() => api.resume(session, { text: t.resume.prompt, notBefore })));
  // A failed setup is retried or skipped, on a card of its own.
  if (reason === "setup") return null;
  const { title, detail } = t.resume.reasons[reason];

  return (
    <fieldset ref={card} class="resume-offer" aria-label={title} disabled={busy}>
      <div class="row-line">
        <Icon name={reason === "usage_limit" ? "history" : "warning"} />
        <strong>{title}</strong>
        <IconButton
          icon="close"
          label={t.resume.dismiss}
          {...guarded(() => run(() => api.dismissAttention(session)))}
        />
      </div>
      <p class="detail">
        {reset ? t.resume.resetsAt(formatTime(reset)) : resetsAt ? t.resume.wasReset : detail}
      </p>
      {children}
      <div class="resume-actions">
        <Button
          look={reset ? "small" : "small primary"}
          label={reset ? t.resume.now : t.resume.action}
          {...resume()}
        />
        {reset && <Button look="small primary" label={t.resume.at(formatTime(reset))} {...resume(reset)} />}
      </div>
    </fieldset>
  );
}
