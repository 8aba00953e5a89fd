import { useRef } from "preact/hooks";
import type { Session, ShipAction, ShipPlan } from "../../api/types";
import { href } from "../../data/route";
import { Button } from "../../ui/Button";
import { Disclosure } from "../../ui/Disclosure";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { Switch } from "../../ui/Switch";
import { TextField } from "../../ui/TextField";
import { useTapGuard } from "../../ui/useTapGuard";
import { BasePicker } from "./BasePicker";
import { CheckLine } from "./CheckLine";
import { FileChoice } from "./FileChoice";
import { wordsFor } from "./failureWords";
import { words } from "./i18n";
import { Route } from "./Route";
import { type Choices, describeSelection, selectedPaths } from "./useChoices";

type Props = {
  session: Session;
  plan: ShipPlan;
  choices: Choices;
  choose(change: Choices): void;
  onShip(action: ShipAction): void;
  onClose(): void;
};

/** What would be shipped, the choices about it, and a button for each action. */
export function ShipForm({ session, plan, choices, choose, onShip, onClose }: Props) {
  const { base, files } = plan;
  const selected = new Set(selectedPaths(plan, choices));
  const squash = choices.squash ?? true;
  const main = mainAction(session, plan);
  const obstacle = knownObstacle(plan, choices, main);
  // The field is uncontrolled. Until it is edited, a new key gives it the daemon's latest suggestion.
  const suggestion = useRef(plan.message);
  if (choices.message === undefined) suggestion.current = plan.message;
  // The sheet opens with these buttons where Ship was, so a double tap must not merge.
  const buttons = useRef<HTMLDivElement>(null);
  const guarded = useTapGuard(buttons, `${main} ${base}`);

  const button = (action: ShipAction, look: string) => (
    <Button
      key={action}
      look={look}
      label={
        action === "pull_request" && session.pullRequest?.state === "open"
          ? words.update
          : words.actions[action]
      }
      disabled={choices.message?.trim() === "" || (action === "commit" && !selected.size)}
      {...guarded(() => onShip(action))}
    />
  );

  function tick(paths: string[], ticked: boolean) {
    const changed = paths.map((path) => [path, ticked] as const);
    choose({ ticks: [...new Map([...(choices.ticks ?? []), ...changed])] });
  }

  const fileList = <FileChoice files={files} selected={selected} onTick={plan.more ? undefined : tick} />;
  const fileCount = describeSelection(plan, choices);
  const basePicker = <BasePicker plan={plan} onChoose={(base) => choose({ base })} />;
  // A base that the daemon had to guess stays in view, also after the user has picked one.
  const asksForBase = session.worktree && (plan.baseGuessed || !base || choices.base);
  return (
    <>
      <div class="row-line ship-route">
        <p class="detail">
          <Route session={session} plan={plan} />
        </p>
        <a
          class="text-button"
          href={session.worktree ? href.branch(session.id) : href.changes(session.id)}
          onClick={onClose}
        >
          {t.changes.title}
        </a>
      </div>
      {asksForBase && basePicker}
      <TextField
        key={suggestion.current}
        label={words.message}
        rows={3}
        initial={choices.message ?? plan.message}
        onText={(message) => choose({ message })}
      />
      <div>
        <CheckLine session={session} />
        {files.length > 0 &&
          (session.worktree && selected.size === files.length && !choices.ticks ? (
            <Disclosure summary={<Summary icon="changes" text={fileCount} />}>{() => fileList}</Disclosure>
          ) : (
            <>
              <p class="line">
                <Summary icon="changes" text={fileCount} />
              </p>
              {fileList}
            </>
          ))}
        {session.worktree && (
          <Disclosure summary={<Summary icon="sliders" text={squash ? words.squashed : words.unsquashed} />}>
            {() => (
              <div class="stack">
                <Switch
                  class="switch-row"
                  title={words.squash}
                  detail={words.squashDetail}
                  checked={squash}
                  onChange={(squash) => choose({ squash })}
                />
                {!asksForBase && basePicker}
              </div>
            )}
          </Disclosure>
        )}
      </div>
      <div ref={buttons} class="stack sheet-foot ship-actions">
        {obstacle && <p class="detail caution centered">{wordsFor(obstacle).title}</p>}
        <div class="button-pair">
          {plan.actions.map(({ action }) => action !== main && button(action, "small"))}
        </div>
        {button(main, obstacle ? "large" : "primary large")}
      </div>
    </>
  );
}

function mainAction({ worktree, pullRequest }: Session, { files, commits }: ShipPlan): ShipAction {
  if (pullRequest?.state === "open") return "pull_request";
  if (worktree) return "merge";
  return commits > 0 && !files.length ? "push" : "commit";
}

/** The daemon plans for its own selection of files, so with another only trying can tell. */
export function knownObstacle(plan: ShipPlan, choices: Choices, action: ShipAction) {
  const selected = new Set(selectedPaths(plan, choices));
  const isDefault = plan.files.every((file) => file.selected === selected.has(file.path));
  return isDefault ? plan.actions.find((offer) => offer.action === action)?.obstacle : undefined;
}

function Summary({ icon, text }: { icon: "changes" | "sliders"; text: string }) {
  return (
    <>
      <Icon name={icon} />
      <span class="line-text">{text}</span>
    </>
  );
}
