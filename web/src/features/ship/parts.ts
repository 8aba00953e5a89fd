// The parts that other screens show. They load together, so that the first load lists only one set of their files.
export { ShipBar } from "./ShipBar";
export { ShipEntry } from "./ShipEntry";
export { ShipNote } from "./ShipNote";
