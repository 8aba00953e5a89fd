import { useState } from "preact/hooks";
import { ApiError } from "../../api/http";
import { Callout } from "../../ui/Callout";
import { lookUp } from "../../ui/i18n";
import { DaemonMessage } from "../../ui/text/DaemonMessage";
import { errorMessage, useAction } from "../../ui/useAction";
import { words } from "./i18n";

/** Like `useFormAction`, with the failures of `gh` worded in the user's language. */
export function useGitHubAction() {
  const [error, setError] = useState<unknown>();
  const { busy, run } = useAction();
  return {
    busy,
    failure: error !== undefined && <Failure error={error} />,
    run: (action: () => Promise<unknown>) =>
      run(() => {
        setError(undefined);
        return action().catch(setError);
      }),
  };
}

export function Failure({ error }: { error: unknown }) {
  const title = error instanceof ApiError && lookUp(words.failures, error.code);
  if (!title) return <Callout tone="danger" title={errorMessage(error)} alert />;
  const fix = lookUp(words.fixes, error.code);
  return (
    <Callout tone="danger" title={title} alert>
      {fix ? <DaemonMessage text={fix} /> : errorMessage(error)}
    </Callout>
  );
}
