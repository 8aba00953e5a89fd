import { lazyPart, lazySheet } from "../../ui/lazy";

// The screens of the first load show these, but only for a session that has been on a long leash.

export const LeashEntry = lazyPart(async () => (await import("./LeashEntry")).LeashEntry);
export const LeashSheet = lazySheet(async () => (await import("./LeashSheet")).LeashSheet);
