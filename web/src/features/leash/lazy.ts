import { lazyPart } from "../../ui/lazy";

/** The transcript is in the first load, but shows this only for a session that has been on a long leash. */
export const LeashEntry = lazyPart(async () => (await import("./LeashEntry")).LeashEntry);
