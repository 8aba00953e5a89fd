import { computed } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { pairings } from "../pairings";
import { route } from "../route";
import { Computer } from "./Computer";

let known: Computer[] = [];

/** Every paired computer, the app's own first. */
export const computers = computed(() => {
  known = pairings.value.map(
    (paired) => known.find(({ device }) => device === paired.device) ?? new Computer(paired),
  );
  return known;
});

/** Where no device is named, it is the first. */
export const findComputer = (device?: string) =>
  computers.value.find((computer) => !device || computer.device === device);

/** The app's own computer as one sees it without a token. */
const unpaired = new Computer({ address: location.origin, token: "", device: "" });

/** The computer that the address names. */
export const currentComputer = computed(() => findComputer(route.value.computer) ?? unpaired);

/** Names the computer for part of a screen that shows several. */
export const ComputerContext = createContext<Computer | null>(null);

export const useComputer = () => useContext(ComputerContext) ?? currentComputer.value;

/** What waits on all computers, oldest first. */
export const inbox = computed(() =>
  computers.value
    .flatMap((computer) => computer.overview.approvals.value.map((approval) => ({ computer, approval })))
    .sort((a, b) => Date.parse(a.approval.at) - Date.parse(b.approval.at)),
);
