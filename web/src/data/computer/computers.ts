import { computed } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Attention, Session } from "../../api/types";
import { pairings } from "../pairings";
import { route } from "../route";
import { Computer } from "./Computer";

let known: Computer[] = [];

/** Every paired computer. The one that serves the app comes first. */
export const computers = computed(() => {
  known = pairings.value.map(
    (paired) => known.find(({ device }) => device === paired.device) ?? new Computer(paired),
  );
  return known;
});

/** Finds a computer by this device's id on it. Without an id, returns the first computer. */
export const findComputer = (device?: string) =>
  computers.value.find((computer) => !device || computer.device === device);

/** A stand-in for the computer that serves the app, used while the route names no paired computer. */
const unpaired = new Computer({ address: location.origin, token: "", device: "" });

/** The computer that the current route is about. */
export const currentComputer = computed(() => findComputer(route.value.computer) ?? unpaired);

/** Tells components which computer they are about, on a screen that shows several. */
export const ComputerContext = createContext<Computer | null>(null);

export const useComputer = () => useContext(ComputerContext) ?? currentComputer.value;

/** The pending approvals of all computers, oldest first. */
export const inbox = computed(() =>
  computers.value
    .flatMap((computer) => computer.overview.approvals.value.map((approval) => ({ computer, approval })))
    .sort((a, b) => Date.parse(a.approval.at) - Date.parse(b.approval.at)),
);

export type StoppedSession = { computer: Computer; session: Session; attention: Attention };

/** The sessions of all computers that were interrupted, failed or stopped at a usage limit, newest first. */
export const stoppedSessions = computed(() =>
  computers.value
    .flatMap((computer) =>
      computer.overview.stopped.value.flatMap((session): StoppedSession[] =>
        session.attention ? [{ computer, session, attention: session.attention }] : [],
      ),
    )
    .sort((a, b) => Date.parse(b.session.activeAt) - Date.parse(a.session.activeAt)),
);
