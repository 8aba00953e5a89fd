type Field = HTMLInputElement | HTMLTextAreaElement;

let composingIn: EventTarget | null = null;

document.addEventListener("compositionstart", ({ target }) => {
  composingIn = target;
});
document.addEventListener("compositionend", () => {
  composingIn = null;
});

/** Whether a key press belongs to IME composition. Safari marks the Enter that ends one only by key code 229. */
export const isImeKey = (event: KeyboardEvent) => event.isComposing || event.keyCode === 229;

/** Call this before setting a field's text. Setting it during IME composition cuts or doubles a Korean syllable. */
export function endComposition(field: Field) {
  if (composingIn !== field) return;
  // Removing the focus is the only way to end a composition from a script.
  field.blur();
  field.focus();
}
