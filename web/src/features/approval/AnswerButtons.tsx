import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Approval, ApprovalReply } from "../../api/types";
import { host } from "../../data/host";
import { ownHref } from "../../data/route";
import { keepAnswer, unsentAnswer } from "../../data/unsentAnswers";
import { TextButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { ExactText } from "../../ui/text/ExactText";
import { Phrase } from "../../ui/text/Phrase";
import type { TapGuard } from "../../ui/useTapGuard";
import { RuleText } from "../policy/RuleText";

/** `longleash approve` accepts a prefix of an approval's id, and this many characters are shown. */
const TYPED_ID_CHARS = 8;

export type AnswerStep = "decide" | "remember" | "explain";

type Props = {
  approval: Approval;
  /** Whether a deny's reason joins the turn. If not, it stops the turn first. */
  steerable?: boolean;
  step: AnswerStep;
  busy: boolean;
  guarded: TapGuard;
  onStep(step: AnswerStep): void;
  onAnswer(reply: ApprovalReply): void;
};

/** The buttons at the bottom of an approval, for the step that the user is on. */
export function AnswerButtons(props: Props) {
  if (props.step === "explain") return <Explain {...props} />;
  if (host().panel) return <DecideInPanel {...props} />;
  // The offered rules are withdrawn if the agent updates the call so that it is no longer safe to remember.
  if (props.step === "remember" && props.approval.verdict.offer.length) return <Remember {...props} />;
  return <Decide {...props} />;
}

function Decide(props: Props) {
  const { options, choices, verdict, offersAllEdits } = props.approval;
  const offers = (kind: string) => options.some((option) => option.kind === kind);
  const onlyAlways = !offers("allow_once") && offers("allow_always");
  const allowing = options.find(({ kind }) => kind === (onlyAlways ? "allow_always" : "allow_once"));
  // Hide the plain Allow button if it would pick one of the agent's listed choices without saying which.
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
      {offersAllEdits && (
        <div class="approval-more">
          <TextButton
            label={t.approval.allEdits}
            disabled={props.busy}
            {...props.guarded(() => props.onAnswer({ decision: "allow", remember: "edits" }))}
          />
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

/** The dev page can draw over the panel's buttons, so the panel can only allow a plain edit, and only once. */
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
  const { http } = host();
  const { id } = props.approval;
  // The field is uncontrolled, so that a render can't interrupt IME composition.
  const [earlier] = useState(() => unsentAnswer(http, id).reason ?? "");
  const [reason, setReason] = useState(earlier.trim());
  useLayoutEffect(() => {
    field.current?.focus();
    field.current?.setSelectionRange(earlier.length, earlier.length);
  }, []);

  function write(text: string) {
    keepAnswer(http, id, { reason: text });
    setReason(text.trim());
  }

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
        defaultValue={earlier}
        onInput={(event) => write(event.currentTarget.value)}
      />
      {/* The gate puts the reason in the tool's error, and doesn't steer. */}
      {!props.approval.verdict.gate && (
        <p class="detail">{props.steerable ? t.approval.reasonJoins : t.approval.reasonStops}</p>
      )}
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
      // Keep the focus in the text field. Otherwise the keyboard would close and move the card during the tap.
      onMouseDown={(event) => event.preventDefault()}
      {...guarded(() => onAnswer(reply))}
    >
      <span>
        <ExactText text={label} />
      </span>
    </button>
  );
}

function StepButton({
  to,
  label,
  approval,
  busy,
  guarded,
  onStep,
}: Props & { to: AnswerStep; label: string }) {
  // A job has nobody to read a reason. The empty place keeps the other button where it always is.
  if (to === "explain" && approval.verdict.connection?.job) return <span />;
  return <TextButton look="quiet" label={label} disabled={busy} {...guarded(() => onStep(to))} />;
}
