import { signal } from "@preact/signals";
import { api } from "../api/client";
import { token } from "../api/token";

/** The pairing code that the app was opened with, until it is spent or proves needless. */
export const offeredCode = signal<string | null>(null);

export function offerCode(code: string) {
  offeredCode.value = code;
  if (!token.peek()) return;
  // A dead token is dropped by this request, and the pairing screen then finds the code.
  api.daemon().then(
    () => {
      offeredCode.value = null;
    },
    () => {},
  );
}
