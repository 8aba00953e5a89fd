import { lazyPart } from "../../ui/lazy";

/** The transcript is in the first load, but shows this only for a session that another program had. */
export const OpenElsewhereEntry = lazyPart(
  async () => (await import("./OpenElsewhereEntry")).OpenElsewhereEntry,
);
