import type { Delivery } from "../../api/types";
import { t } from "../../ui/i18n";

const DELIVERIES: Delivery[] = ["queue", "steer", "interrupt"];

type Props = { chosen: Delivery; steerJoins: boolean; onChoose(delivery: Delivery): void };

export function DeliveryPicker({ chosen, steerJoins, onChoose }: Props) {
  return (
    <fieldset class="delivery" aria-label={t.composer.delivery}>
      <div class="segments">
        {DELIVERIES.map((delivery) => (
          <button
            key={delivery}
            type="button"
            aria-pressed={delivery === chosen}
            // Keep the focus in the text field, so that the keyboard stays open.
            onMouseDown={(event) => event.preventDefault()}
            onClick={() => onChoose(delivery)}
          >
            {t.delivery[delivery].name}
          </button>
        ))}
      </div>
      <p class="detail centered">
        {chosen === "steer" && steerJoins ? t.delivery.steer.joins : t.delivery[chosen].effect}
      </p>
    </fieldset>
  );
}
