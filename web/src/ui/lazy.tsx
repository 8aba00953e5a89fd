import type { ComponentChildren, FunctionComponent } from "preact";
import { t } from "./i18n";
import { LoadingOrError } from "./LoadingOrError";
import { Sheet } from "./Sheet";
import { useResource } from "./useResource";

export type Load<Props> = () => Promise<FunctionComponent<Props>>;

export const lazySheet = <Props extends { onClose(): void }>(load: Load<Props>) =>
  lazy(load, (pending, { onClose }) => (
    <Sheet title={t.loading} onClose={onClose}>
      {pending}
    </Sheet>
  ));

/** Wraps a part of a screen whose code is fetched when it is first shown. */
export const lazyPart = <Props extends object>(load: Load<Props>) => lazy(load, (pending) => pending);

export function lazy<Props extends object>(
  load: Load<Props>,
  frame: (pending: ComponentChildren, props: Props) => ComponentChildren,
) {
  let Loaded: FunctionComponent<Props> | undefined;
  return (props: Props) => {
    const { error } = useResource(async () => {
      Loaded ??= await load();
    }, []);
    if (Loaded) return <Loaded {...props} />;
    // Retrying reloads the page, because a browser caches a failed import until then.
    return frame(<LoadingOrError error={error} onRetry={() => location.reload()} />, props);
  };
}
