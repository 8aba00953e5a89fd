import { useState } from "preact/hooks";
import { ApiError } from "../../api/http";
import { Dock } from "../../features/session/Dock";
import { Transcript } from "../../features/transcript/Transcript";
import { Callout } from "../../ui/Callout";
import { IconButton } from "../../ui/IconButton";
import { t } from "../../ui/i18n";
import { lazySheet } from "../../ui/lazy";
import { StatusLabel } from "../../ui/StatusLabel";
import { Toast } from "../../ui/Toast";
import { Ticked } from "../../ui/text/DaemonMessage";
import { baseName } from "../../ui/text/path";
import { knock, token } from "./access";
import { KnockScreen } from "./ConsentScreen";
import {
  activity,
  conversation,
  info,
  panelHost,
  reviewed,
  session,
  startConversation,
  waiting,
} from "./chat";
import { forgetSent } from "./context";
import { NoUndo } from "./NoUndo";
import { PanelComposer } from "./PanelComposer";
import { PanelSettings } from "./PanelSettings";
import { hide } from "./page";
import { obstacle } from "./retry";

const ChangesSheet = lazySheet(async () => (await import("./ChangesSheet")).ChangesSheet);
const PhoneSheet = lazySheet(async () => (await import("./PhoneSheet")).PhoneSheet);

type Sheet = "settings" | "phone";

export function Panel() {
  const [sheet, setSheet] = useState<Sheet>();
  const [justSent, setJustSent] = useState<string>();
  const close = () => setSheet(undefined);
  const [followed, current] = [conversation.value, session.value];
  const refusal = obstacle.value instanceof ApiError && obstacle.value.message;

  return (
    <>
      <header class="header">
        <Bar onOpen={setSheet} />
        <div role="status">{panelHost.cutOff.value && <p class="cut-off">{t.widget.cutOff}</p>}</div>
        {refusal && (
          <Callout tone="danger" title={t.widget.notReady} alert>
            <Ticked text={refusal} />
          </Callout>
        )}
        {current && <NoUndo session={current} />}
      </header>
      {followed && current ? (
        <Transcript
          key={current.id}
          conversation={followed}
          session={current}
          justSent={justSent}
          invitation={<p class="muted">{t.widget.invitation}</p>}
        />
      ) : knock.value && !token.value ? (
        <KnockScreen code={knock.value.code} />
      ) : (
        <main class="empty">{!obstacle.value && <p class="working">{t.loading}</p>}</main>
      )}
      {token.value && (
        <Dock waiting={waiting.value}>
          {(field) => (
            <PanelComposer field={field} onSent={setJustSent} onSettings={() => setSheet("settings")} />
          )}
        </Dock>
      )}
      {sheet === "settings" && token.value && <PanelSettings onClose={close} />}
      {sheet === "phone" && current && <PhoneSheet session={current.id} onClose={close} />}
      {reviewed.value && current && (
        <ChangesSheet
          session={current}
          turn={reviewed.value}
          onClose={() => {
            reviewed.value = null;
          }}
        />
      )}
      <Toast />
    </>
  );
}

function Bar({ onOpen }: { onOpen(sheet: Sheet): void }) {
  const current = session.value;
  // A turn that was left behind would go on editing, out of sight.
  const mayLeave = activity.value === "none" && Boolean(conversation.value?.items.value?.length);
  function startAnew() {
    forgetSent();
    startConversation();
  }
  return (
    <div class="bar">
      <div class="bar-title">
        <h1>{info.value && token.value ? baseName(info.value.cwd) : "Longleash"}</h1>
        {current && (
          <p class="detail one-line">
            <StatusLabel status={current.status} /> · {panelHost.agentName(current.agent)}
          </p>
        )}
      </div>
      {token.value && (
        <>
          <IconButton icon="plus" label={t.widget.newConversation} disabled={!mayLeave} onClick={startAnew} />
          <IconButton
            icon="phone"
            label={t.widget.phone.title}
            disabled={!current}
            onClick={() => onOpen("phone")}
          />
          <IconButton icon="sliders" label={t.settings.title} onClick={() => onOpen("settings")} />
        </>
      )}
      <IconButton icon="close" label={t.widget.hide} onClick={hide} />
    </div>
  );
}
