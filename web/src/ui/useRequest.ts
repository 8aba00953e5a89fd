import { useEffect, useState } from "preact/hooks";
import { useAction } from "./useAction";

/** Asks once on appearing, and again at `ask`. While it waits there is neither an answer nor an error. */
export function useAnswer<T>(request: () => Promise<T>) {
  const [state, setState] = useState<{ answer?: T; error?: string }>({});
  const { run } = useAction((error) => setState({ error }));
  const ask = () =>
    run(async () => {
      setState({});
      setState({ answer: await request() });
    });
  useEffect(() => void ask(), []);
  return { ...state, ask };
}
