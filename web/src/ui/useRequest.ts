import { useEffect, useState } from "preact/hooks";
import { useAction } from "./useAction";

/** Makes a request on mount and on `retry`. Unlike `useResource`, it clears the old result while it waits. */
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
