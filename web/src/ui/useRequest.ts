import { useEffect, useState } from "preact/hooks";
import { useAction } from "./useAction";

/** Asks once on appearing, and again at `ask`. While it waits there is neither an answer nor an error. */
export function useRequest<T>(request: () => Promise<T>) {
  const [state, setState] = useState<{ data?: T; error?: string }>({});
  const { run } = useAction((error) => setState({ error }));
  const retry = () =>
    run(async () => {
      setState({});
      setState({ data: await request() });
    });
  useEffect(() => void retry(), []);
  return { ...state, retry };
}
