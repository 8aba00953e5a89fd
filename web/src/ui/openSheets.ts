import { signal } from "@preact/signals";

export type OpenSheet = {
  /** The page's URL when the sheet opened. */
  address: string;
  /** Whether closing the sheet would lose something that the user typed. */
  isUnsaved(): boolean;
  /** Closes the sheet, or asks first if it is unsaved. */
  dismiss(): void;
  close(): void;
};

/** The sheets that are open, with the topmost last. */
export const openSheets = signal<OpenSheet[]>([]);

export const hasUnsavedSheet = () => openSheets.peek().some((sheet) => sheet.isUnsaved());
