import type { Shipment } from "../../api/types";
import { host } from "../../data/host";
import { Icon } from "../../ui/Icon";
import { actorName } from "../../ui/text/actorName";
import { wordsFor } from "./failureWords";
import { words } from "./i18n";
import { Outcome } from "./Outcome";
import { ShipButton } from "./ShipButton";

export function ShipEntry({ session, shipment }: { session: string; shipment: Shipment }) {
  const { shipId, action, by, failure } = shipment;
  return (
    <section class={failure ? "ship-entry failed" : "ship-entry"} aria-label={words.title}>
      <Icon name={failure ? "failed" : "done"} />
      <p class="row-text">
        <span>{failure ? words.failed[action] : <Outcome shipment={shipment} />}</span>
        <span class="detail">
          {failure && `${wordsFor(failure).title} · `}
          {actorName(by)}
        </span>
      </p>
      {failure && !host().panel && (
        <ShipButton session={session} shipment={shipId} look="small" label={words.details} />
      )}
    </section>
  );
}
