import { pairings } from "../../data/pairings";
import { forgetRevocation, type Revocation } from "../../data/revocations";
import { href } from "../../data/route";
import { forgetSession } from "../../data/session/deleted";
import { discardPrompts, outbox } from "../../data/session/outbox";
import { Button, LinkButton } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { leftoverOf } from "../leftovers/leftover";
import { UnsentCard } from "../leftovers/UnsentCard";
import { words } from "./i18n";

export function RevokedCard({ revocation: { device, name, sessions: known } }: { revocation: Revocation }) {
  const waiting = outbox.value.filter((unsent) => unsent.device === device).map(({ session }) => session);
  const sessions = [...new Set([...waiting, ...known])];
  const unsent = leftoverOf(...sessions);
  const title = t.computers.revoked(name);
  // With no computer left, this card is already on the pairing screen.
  const pairAgain = pairings.value.length > 0 && (
    <LinkButton look="primary" label={words.pairAgain} href={href.addComputer} />
  );

  function dismiss() {
    sessions.forEach(forgetSession);
    discardPrompts((prompt) => prompt.device === device);
    forgetRevocation(device);
  }

  if (unsent.text || unsent.files.length)
    return (
      <UnsentCard title={title} detail={words.unsent} {...unsent} action={pairAgain} onDiscard={dismiss} />
    );
  return (
    <section class="card stack leftover" aria-label={title}>
      <strong>{title}</strong>
      <p class="detail">{words.nothingUnsent}</p>
      <div class="button-pair">
        {pairAgain}
        <Button label={words.dismiss} onClick={dismiss} />
      </div>
    </section>
  );
}
