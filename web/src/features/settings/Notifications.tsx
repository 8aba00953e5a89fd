import { useState } from "preact/hooks";
import { ApiError } from "../../api/http";
import type { DeliveryReceipt } from "../../api/types";
import type { Computer } from "../../data/computer/Computer";
import { computers } from "../../data/computer/computers";
import { Button, TextButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { translated } from "../../ui/i18n/daemon";
import { Switch } from "../../ui/Switch";
import { errorMessage, useAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { preferences, pushOn, setPreferences, turnOnPush } from "../push/preferences";
import { lossOf, subscriptionStatus } from "../push/subscription";
import { PushBlocker, pushBlocker } from "../setup/PushBlocker";
import { isApple } from "../setup/platform";

export function Notifications() {
  const blocked = pushBlocker();
  const on = pushOn.value && !computers.value.every(lossOf);
  const chosen = preferences.value;
  return (
    <section aria-label={t.push.title}>
      <h2 class="group-title">{t.push.title}</h2>
      <div class="stack">
        {blocked ? (
          <div class="card stack">
            <PushBlocker kind={blocked} />
          </div>
        ) : (
          <div class="rows">
            <Switch
              title={t.push.on}
              detail={t.push.detail}
              checked={on}
              onChange={(wanted) => (wanted ? turnOnPush() : setPreferences({ on: false }))}
            />
            {on && (
              <Switch
                title={t.push.private}
                detail={t.push.privateDetail}
                checked={chosen.private}
                onChange={(wanted) => setPreferences({ private: wanted })}
              />
            )}
            {/* iOS notifications have no buttons, and a private one hides what the user would be allowing. */}
            {on && !isApple && !chosen.private && (
              <Switch
                title={t.push.allowButton}
                detail={t.push.allowButtonDetail}
                checked={chosen.allowButton}
                onChange={(wanted) => setPreferences({ allowButton: wanted })}
              />
            )}
          </div>
        )}
        {computers.value.map((computer) => (
          <Loss key={computer.device} computer={computer} />
        ))}
        <ul class="rows">
          {computers.value.map((computer) => (
            <Tests key={computer.device} computer={computer} />
          ))}
        </ul>
      </div>
    </section>
  );
}

function Loss({ computer }: { computer: Computer }) {
  const error = lossOf(computer);
  if (!error) return null;
  return (
    <>
      <Callout tone="danger" title={t.push.lost(computer.name.value)} alert>
        {describeFailure(error)}
      </Callout>
      <div class="button-pair">
        <Button label={t.retry} onClick={turnOnPush} />
        <Button label={t.push.turnOff} onClick={() => setPreferences({ on: false })} />
      </div>
    </>
  );
}

function Tests({ computer }: { computer: Computer }) {
  const { api, device, label, online } = computer;
  const hasWebhook = useResource(api.push, [online.value]).data?.webhook;
  const status = subscriptionStatus.value[device];
  const named = (title: string) => [title, label.value].filter(Boolean).join(" · ");
  const offline = online.value ? undefined : t.computers.offline;
  const notReady = status === true ? undefined : status ? describeFailure(status.error) : t.push.subscribing;
  return (
    <>
      {pushOn.value && !lossOf(computer) && (
        <Test title={named(t.push.push)} unavailableReason={offline ?? notReady} send={api.testPush} />
      )}
      {hasWebhook && (
        <Test title={named(t.push.webhook)} unavailableReason={offline} send={api.testWebhook} />
      )}
    </>
  );
}

const describeFailure = (error: Error) =>
  t.push.failed(error instanceof ApiError ? errorMessage(error) : error.message);

type TestProps = { title: string; unavailableReason?: string; send(): Promise<DeliveryReceipt> };

function Test({ title, unavailableReason, send }: TestProps) {
  const [receipt, setReceipt] = useState<DeliveryReceipt>();
  const { busy, run } = useAction((detail) => setReceipt({ ok: false, detail }));
  const test = () =>
    run(async () => {
      setReceipt(undefined);
      setReceipt(await send());
    });
  const result =
    receipt &&
    (receipt.ok ? t.push.accepted : t.push.refused(translated(receipt.detail, receipt.detailWording)));
  return (
    <li class="row">
      <span class="row-text">
        <strong>{title}</strong>
        <span class={receipt?.ok === false ? "detail test-failed" : "detail"} role="status">
          {unavailableReason ?? result ?? t.push.ready}
        </span>
      </span>
      <TextButton label={t.push.test} disabled={busy || Boolean(unavailableReason)} onClick={test} />
    </li>
  );
}
