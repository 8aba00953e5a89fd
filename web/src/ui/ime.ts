type Field = HTMLInputElement | HTMLTextAreaElement;

let composingIn: EventTarget | null = null;

document.addEventListener("compositionstart", ({ target }) => {
  composingIn = target;
});
document.addEventListener("compositionend", () => {
  composingIn = null;
});

/** Safari ends a composition before its Enter arrives, and marks that Enter only by the key code. */
export const isImeKey = (event: KeyboardEvent) => event.isComposing || event.keyCode === 229;

/** Call this before setting a field's text, which in mid-composition cuts or doubles a Korean syllable. */
export function endComposition(field: Field) {
  if (composingIn !== field) return;
  // Losing focus is the one way to end it.
  field.blur();
  field.focus();
}
