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

/** A part of a screen. */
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
    // A browser remembers a failed import for as long as the page lives.
    return frame(<LoadingOrError error={error} onRetry={() => location.reload()} />, props);
  };
}
