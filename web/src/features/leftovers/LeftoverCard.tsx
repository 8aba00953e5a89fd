import { href } from "../../data/route";
import { forgetSession } from "../../data/session/deleted";
import { Button } from "../../ui/Button";
import { navigate } from "../../ui/navigation";
import { words } from "./i18n";
import { leftoverOf, moveToNewSession } from "./leftover";
import { UnsentCard } from "./UnsentCard";

export function LeftoverCard({ session }: { session: string }) {
  const { text, files } = leftoverOf(session);
  // A widget may have taken the session's review comments on to its next conversation.
  if (!text && !files.length) return null;

  function reuse() {
    moveToNewSession(session);
    navigate(href.new);
  }

  return (
    <UnsentCard
      title={words.title}
      text={text}
      files={files}
      action={<Button look="primary" label={words.reuse} onClick={reuse} />}
      onDiscard={() => forgetSession(session)}
    />
  );
}
