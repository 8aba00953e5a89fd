import { lazy } from "../../ui/lazy";

// These parts are small additions to a screen that works without them, so nothing stands in while they load.
const nothing = () => null;
const parts = () => import("./parts");

export const ShipBar = lazy(async () => (await parts()).ShipBar, nothing);
export const ShipEntry = lazy(async () => (await parts()).ShipEntry, nothing);
export const ShipNote = lazy(async () => (await parts()).ShipNote, nothing);
