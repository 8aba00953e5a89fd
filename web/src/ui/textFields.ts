const NOT_TYPED = ["checkbox", "radio", "file", "range", "button", "submit"];

/** Whether the user types into this element, so that a phone shows its keyboard for it. */
export const isTextField = (element: unknown): element is HTMLInputElement | HTMLTextAreaElement =>
  element instanceof HTMLTextAreaElement ||
  (element instanceof HTMLInputElement && !NOT_TYPED.includes(element.type));
