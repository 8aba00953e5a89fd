import { useEffect, useState } from "preact/hooks";
import { errorMessage } from "./useAction";

/** Fetches data on mount and whenever `inputs` change. The previous data stays until the new data arrives. */
export function useResource<T>(read: () => Promise<T>, inputs: unknown[]) {
  const [state, setState] = useState<{ data?: T; error?: string }>({});
  const [attempt, setAttempt] = useState(0);

  useEffect(() => {
    let current = true;
    read().then(
      (data) => current && setState({ data }),
      (error) => current && setState(({ data }) => ({ data, error: errorMessage(error) })),
    );
    return () => {
      current = false;
    };
  }, [...inputs, attempt]);

  function reload() {
    setState(({ data }) => ({ data }));
    setAttempt((count) => count + 1);
  }

  return { ...state, reload };
}
