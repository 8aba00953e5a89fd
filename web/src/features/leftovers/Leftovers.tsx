import { sessionsWithLeftovers } from "../../data/session/deleted";
import { lazyPart } from "../../ui/lazy";

const LeftoverCard = lazyPart(async () => (await import("./LeftoverCard")).LeftoverCard);

/** Shows what was written in deleted sessions and never sent. */
export function Leftovers() {
  return (
    <>
      {sessionsWithLeftovers.value.map((session) => (
        <LeftoverCard key={session} session={session} />
      ))}
    </>
  );
}
