import { href } from "../../data/route";
import { forgetSession } from "../../data/session/deleted";
import { Button } from "../../ui/Button";
import { navigate } from "../../ui/navigation";
import { words } from "./i18n";
import { leftoverOf, moveToNewSession } from "./leftover";
import { UnsentCard } from "./UnsentCard";

export function LeftoverCard({ session }: { session: string }) {
  function reuse() {
    moveToNewSession(session);
    navigate(href.new);
  }

  return (
    <UnsentCard
      title={words.title}
      {...leftoverOf(session)}
      action={<Button look="primary" label={words.reuse} onClick={reuse} />}
      onDiscard={() => forgetSession(session)}
    />
  );
}
