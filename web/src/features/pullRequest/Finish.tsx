import { useState } from "preact/hooks";
import { Button, TextButton } from "../../ui/Button";
import { ConfirmButtons } from "../../ui/ConfirmButtons";
import { RadioRow } from "../../ui/RadioRow";
import { type Details, type Method, pullRequestOf } from "./api";
import { useGitHubAction } from "./failure";
import { words } from "./i18n";

type Props = { session: string; details: Details; onDone(): void };

const reveal = (box: HTMLElement | null) => box?.scrollIntoView({ block: "nearest" });

/** Merge and Close, each with a confirmation. */
export function Finish({ session, details: { pullRequest: pull, methods }, onDone }: Props) {
  // The commit is fixed when Merge is tapped, so that a push during the confirmation is never merged unseen.
  const [asked, setAsked] = useState<{ head: string } | "close">();
  const [chosen, setChosen] = useState<Method>();
  const { busy, run, failure } = useGitHubAction();
  const method = chosen ?? methods[0];

  if (!asked) {
    return (
      <>
        {failure}
        {pull.blocker ? (
          <p class="detail">{words.blockerDetail[pull.blocker]}</p>
        ) : (
          <Button look="primary large" label={words.merge} onClick={() => setAsked({ head: pull.head })} />
        )}
        <TextButton look="quiet" label={words.close} onClick={() => setAsked("close")} />
      </>
    );
  }

  const api = pullRequestOf(session);
  const confirm = () =>
    (asked === "close" ? api.close() : api.merge(asked.head, method)).finally(() => {
      setAsked(undefined);
      onDone();
    });
  return (
    <div class="stack pull-confirmation" ref={reveal}>
      <p>{asked === "close" ? words.willClose : words.willMerge(asked.head.slice(0, 7), pull.base)}</p>
      {asked !== "close" && methods.length > 1 && (
        <fieldset class="rows" aria-label={words.how}>
          {methods.map((one) => (
            <RadioRow
              key={one}
              group="pull-method"
              title={words.method[one]}
              checked={one === method}
              onChoose={() => setChosen(one)}
            />
          ))}
        </fieldset>
      )}
      <ConfirmButtons
        label={asked === "close" ? words.confirmClose : words.confirmMerge}
        disabled={busy}
        onBack={() => setAsked(undefined)}
        onConfirm={() => run(confirm)}
      />
    </div>
  );
}
