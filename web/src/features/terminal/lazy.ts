import { lazyPart } from "../../ui/lazy";

/** The queue is in the first load, but shows this only while a prompt waits for a terminal. */
export const WhyWaiting = lazyPart(async () => (await import("./WhyWaiting")).WhyWaiting);
