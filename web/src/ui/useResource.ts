import { useEffect, useState } from "preact/hooks";
import { explain } from "./useAction";

/** Reads on appearing and whenever `inputs` change. The last answer stays until a newer one comes. */
export function useResource<T>(read: () => Promise<T>, inputs: unknown[]) {
  const [state, setState] = useState<{ answer?: T; error?: string }>({});
  const [attempt, setAttempt] = useState(0);

  useEffect(() => {
    let current = true;
    read().then(
      (answer) => current && setState({ answer }),
      (error) => current && setState(({ answer }) => ({ answer, error: explain(error) })),
    );
    return () => {
      current = false;
    };
  }, [...inputs, attempt]);

  function reload() {
    setState(({ answer }) => ({ answer }));
    setAttempt((count) => count + 1);
  }

  return { ...state, reload };
}
