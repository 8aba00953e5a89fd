import { useSignal } from "@preact/signals";
import { useState } from "preact/hooks";
import { ApiError } from "../api/http";
import { Callout } from "./Callout";
import { lookUp, t } from "./i18n";
import { translated } from "./i18n/daemon";
import { toast } from "./Toast";

export function errorMessage(error: unknown) {
  return error instanceof ApiError ? refusalMessage(error) : t.unreachable;
}

export function refusalMessage({ code, message, wording }: Pick<ApiError, "code" | "message" | "wording">) {
  return lookUp(t.refusals, code) ?? translated(message, wording);
}

/** Runs a user's action, ignoring more while it is busy. An error goes to `report`, which is a toast by default. */
export function useAction(report: (message: string) => void = toast) {
  const busy = useSignal(false);
  async function run(action: () => Promise<unknown>) {
    if (busy.peek()) return;
    busy.value = true;
    try {
      await action();
    } catch (error) {
      report(errorMessage(error));
    } finally {
      busy.value = false;
    }
  }
  return { busy: busy.value, run };
}

/** Like `useAction`, but shows an error as `failure`, a callout that stays until `clearFailure` is called. */
export function useFormAction() {
  const [error, setError] = useState("");
  const failure = error && <Callout tone="danger" title={error} alert />;
  return { ...useAction(setError), failure, clearFailure: () => setError("") };
}
