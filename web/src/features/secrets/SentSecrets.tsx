import { Callout } from "../../ui/Callout";
import { ExactText } from "../../ui/text/ExactText";
import { words } from "./i18n";

/** Names the secrets that a changed command or address would be given, so that none goes there unnoticed. */
export function SentSecrets({ names }: { names: string[] }) {
  if (!names.length) return null;
  return (
    <Callout tone="waiting" title={words.sent}>
      <p class="path plain">
        <ExactText text={names.join("\n")} />
      </p>
      {words.sentDetail}
    </Callout>
  );
}
