import { lazy, lazyPart } from "../../ui/lazy";

// The screens of the first load show these, but most sessions have no jobs.

export const JobEntry = lazyPart(async () => (await import("./JobEntry")).JobEntry);
export const SetupCard = lazyPart(async () => (await import("./SetupCard")).SetupCard);
/** It sits inside a link, which has no room for a notice that it is loading. */
export const CheckLabel = lazy(
  async () => (await import("./CheckLabel")).CheckLabel,
  () => null,
);
