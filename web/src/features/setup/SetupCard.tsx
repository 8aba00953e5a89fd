import { signal } from "@preact/signals";
import { load, save } from "../../data/storage";
import { Button, TextButton } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { pushOn, turnOnPush } from "../push/preferences";
import { PushBlocker, pushBlocker } from "./PushBlocker";
import { isPhone } from "./platform";
import { Steps } from "./Steps";

const finished = signal(load("setupFinished") !== null);

function finish() {
  save("setupFinished", "yes");
  finished.value = true;
}

/** Offers notifications as the last step of setting up a phone. It asks only once, as Settings has them too. */
export function SetupCard() {
  if (!isPhone || finished.value || pushOn.value) return null;
  const blocked = pushBlocker();
  return (
    <section class="card stack" aria-label={t.setup.label}>
      {blocked ? (
        <PushBlocker kind={blocked} />
      ) : (
        <>
          <Steps current="notify" />
          <div class="row-text">
            <strong>{t.setup.notify}</strong>
            <p class="detail">{t.push.detail}</p>
          </div>
          <Button
            look="primary"
            label={t.setup.turnOn}
            onClick={async () => (await turnOnPush()) && finish()}
          />
        </>
      )}
      <TextButton look="quiet" label={t.setup.later} onClick={finish} />
    </section>
  );
}
