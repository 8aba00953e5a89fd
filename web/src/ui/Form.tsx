import type { ComponentChildren } from "preact";
import { isImeKey } from "./ime";

type Props = { class?: string; onSubmit(): void; children: ComponentChildren };

/** A form that isn't submitted by the Enter key that ends an IME composition. */
export function Form({ class: look = "stack", onSubmit, children }: Props) {
  return (
    <form
      class={look}
      onKeyDown={(event) => {
        const inOneLine = event.target instanceof HTMLInputElement;
        if (inOneLine && event.key === "Enter" && isImeKey(event)) event.preventDefault();
      }}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
    </form>
  );
}
