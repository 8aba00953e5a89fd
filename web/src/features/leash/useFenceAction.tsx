import { useState } from "preact/hooks";
import { ApiError } from "../../api/http";
import { Sheet } from "../../ui/Sheet";
import { DaemonMessage } from "../../ui/text/DaemonMessage";
import { errorMessage, useFormAction } from "../../ui/useAction";
import { words } from "./i18n";

/**
 * Like `useFormAction`, for an action that may need a fence. If none can be built, `failure` is a sheet with the cause
 * and the fix, which may hold a command that is too long for a form's footer.
 */
export function useFenceAction() {
  const form = useFormAction();
  const [refusal, setRefusal] = useState("");

  function noteRefusal(error: unknown) {
    if (!(error instanceof ApiError && error.code === "no_fence")) throw error;
    form.clearFailure();
    setRefusal(errorMessage(error));
  }

  const sheet = refusal && (
    <Sheet title={words.noFence.title} onClose={() => setRefusal("")}>
      <p role="alert">
        <DaemonMessage text={refusal} />
      </p>
      <p class="muted">{words.noFence.detail}</p>
    </Sheet>
  );
  return {
    ...form,
    run: (action: () => Promise<unknown>) => form.run(() => action().catch(noteRefusal)),
    failure: sheet || form.failure,
  };
}
