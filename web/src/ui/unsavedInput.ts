import { openSheets } from "./openSheets";
import { isTextField } from "./textFields";

/** The fields that the user has changed. A form's steps may be separate sheets, so this lasts until all have closed. */
const edited = new Set<Element>();

openSheets.subscribe(() => queueMicrotask(() => openSheets.peek().length || edited.clear()));

export const noteEdit = (field: Element) => edited.add(field);

const holdsText = (field: Element): field is HTMLInputElement | HTMLTextAreaElement =>
  isTextField(field) && field.type !== "search" && field.value.trim() !== "";

/** Whether the user has typed something, and `sheet` still shows a filled field or asks for a confirmation. */
export function hasUnsavedText(sheet: Element) {
  const wasTyped = [...edited].some((field) => holdsText(field) && field.value !== field.defaultValue);
  const isUnfinished =
    [...sheet.querySelectorAll("input, textarea")].some(holdsText) || sheet.querySelector(".button-pair");
  return wasTyped && Boolean(isUnfinished);
}

/** This also counts a changed checkbox or menu. */
export const hasEditedField = (sheet: Element) => [...edited].some((field) => sheet.contains(field));
