import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Approval, ApprovalReply } from "../../api/types";
import { host } from "../../data/host";
import { ownHref } from "../../data/route";
import { TextButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { ExactText } from "../../ui/text/ExactText";
import { Phrase } from "../../ui/text/Phrase";
import type { TapGuard } from "../../ui/useTapGuard";
import { RuleText } from "../policy/RuleText";

/** The terminal takes the start of an id. */
const TYPED_ID_CHARS = 8;

export type AnswerStep = "decide" | "remember" | "explain";

type Props = {
  approval: Approval;
  step: AnswerStep;
  busy: boolean;
  guarded: TapGuard;
  onStep(step: AnswerStep): void;
  onAnswer(reply: ApprovalReply): void;
};

/** The foot of an approval: every way to answer it. */
export function AnswerButtons(props: Props) {
  if (props.step === "explain") return <Explain {...props} />;
  if (host().panel) return <DecideInPanel {...props} />;
  // The offer goes if the agent says more about the call, and it is then no longer safe to remember.
  if (props.step === "remember" && props.approval.verdict.offer.length) return <Remember {...props} />;
  return <Decide {...props} />;
}

function Decide(props: Props) {
  const { options, choices, verdict } = props.approval;
  const offers = (kind: string) => options.some((option) => option.kind === kind);
  const onlyAlways = !offers("allow_once") && offers("allow_always");
  const allowing = options.find(({ kind }) => kind === (onlyAlways ? "allow_always" : "allow_once"));
  // Allow would pick one of the agent's choices without saying which.
  const allowIsAChoice = choices.some(({ optionId }) => optionId === allowing?.optionId);
  return (
    <>
      {onlyAlways && !allowIsAChoice && <Callout tone="waiting" title={t.approval.onlyAlways} />}
      {choices.length > 0 && (
        <div class="approval-choices">
          {choices.map(({ optionId, name, kind }) => (
            <AnswerButton
              key={optionId}
              {...props}
              look=""
              label={name ?? optionId}
              reply={{ decision: kind.startsWith("allow") ? "allow" : "deny", optionId }}
            />
          ))}
        </div>
      )}
      <div class="approval-more">
        <StepButton {...props} to="explain" label={t.approval.denyWithReason} />
        {verdict.offer.length > 0 && <StepButton {...props} to="remember" label={t.approval.remember} />}
      </div>
      <div class="approval-actions">
        <AnswerButton {...props} label={t.approval.deny} reply={{ decision: "deny" }} />
        {!allowIsAChoice && (
          <AnswerButton
            {...props}
            look="primary large"
            label={onlyAlways ? t.approval.allowAlways : t.approval.allow}
            busy={props.busy || !allowing}
            reply={{ decision: "allow" }}
          />
        )}
      </div>
    </>
  );
}

/** The page can cover a button of the widget's panel, so only a plain edit is allowed there, and only once. */
function DecideInPanel(props: Props) {
  const { id, session, inPage, options, choices } = props.approval;
  const allowsHere = inPage && !choices.length && options.some(({ kind }) => kind === "allow_once");
  return (
    <>
      {!allowsHere && (
        <p class="why">
          <Icon name="shield" />
          <span>
            <Phrase
              text={t.widget.outside}
              values={{ command: `longleash approve ${id.slice(0, TYPED_ID_CHARS)}` }}
            />
          </span>
        </p>
      )}
      <div class="approval-more">
        <StepButton {...props} to="explain" label={t.approval.denyWithReason} />
      </div>
      <div class="approval-actions">
        <AnswerButton {...props} label={t.approval.deny} reply={{ decision: "deny" }} />
        {allowsHere ? (
          <AnswerButton
            {...props}
            look="primary large"
            label={t.approval.allow}
            reply={{ decision: "allow" }}
          />
        ) : (
          <a
            class="button primary large"
            href={`/${ownHref.approval(session, id)}`}
            target="_blank"
            rel="noopener"
          >
            {t.widget.reviewOutside}
            <Icon name="external" />
          </a>
        )}
      </div>
    </>
  );
}

function Remember(props: Props) {
  const { offer } = props.approval.verdict;
  const project = offer[0]?.project;
  return (
    <>
      <div class="row-line approval-step">
        <strong>{t.approval.rememberTitle(offer.length)}</strong>
        <StepButton {...props} to="decide" label={t.back} />
      </div>
      <div class="offer">
        <ul>
          {offer.map((rule) => (
            <li>
              <RuleText rule={rule} />
            </li>
          ))}
        </ul>
        <p class="detail">
          <Phrase text={project ? t.approval.alwaysIn : t.approval.alwaysEverywhere} values={{ project }} />
        </p>
      </div>
      <div class="approval-actions">
        <AnswerButton
          {...props}
          label={t.approval.forSession}
          reply={{ decision: "allow", remember: "session" }}
        />
        <AnswerButton
          {...props}
          look="primary large"
          label={t.approval.always}
          reply={{ decision: "allow", remember: "always" }}
        />
      </div>
    </>
  );
}

function Explain(props: Props) {
  const field = useRef<HTMLTextAreaElement>(null);
  const [reason, setReason] = useState("");
  useLayoutEffect(() => field.current?.focus(), []);
  return (
    <>
      <div class="row-line approval-step">
        <label for="deny-reason">
          <strong>{t.approval.reason}</strong>
        </label>
        <StepButton {...props} to="decide" label={t.back} />
      </div>
      <textarea
        ref={field}
        id="deny-reason"
        class="note-field"
        rows={2}
        placeholder={t.approval.reasonHint}
        onInput={(event) => setReason(event.currentTarget.value.trim())}
      />
      <AnswerButton
        {...props}
        label={t.approval.denyAndSend}
        busy={props.busy || !reason}
        reply={{ decision: "deny", reason }}
      />
    </>
  );
}

function AnswerButton({
  look = "large",
  label,
  reply,
  busy,
  guarded,
  onAnswer,
}: Props & { look?: string; label: string; reply: ApprovalReply }) {
  return (
    <button
      type="button"
      class={`button ${look}`}
      disabled={busy}
      // Focus stays in the reason, or the keyboard would leave and move the card in mid-tap.
      onMouseDown={(event) => event.preventDefault()}
      {...guarded(() => onAnswer(reply))}
    >
      <span>
        <ExactText text={label} />
      </span>
    </button>
  );
}

function StepButton({ to, label, busy, guarded, onStep }: Props & { to: AnswerStep; label: string }) {
  return <TextButton look="quiet" label={label} disabled={busy} {...guarded(() => onStep(to))} />;
}
