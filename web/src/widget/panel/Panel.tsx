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
import { DaemonMessage } from "../../ui/text/DaemonMessage";
import { baseName } from "../../ui/text/path";
import { errorMessage } from "../../ui/useAction";
import { SheetHost } from "../../ui/useSheet";
import { consentRequest, token } from "./access";
import { ConsentScreen } from "./ConsentScreen";
import {
  activity,
  conversation,
  info,
  panelHost,
  reviewedTurn,
  session,
  startConversation,
  waiting,
} from "./chat";
import { forgetSent } from "./context";
import { words } from "./i18n";
import { LeashMark } from "./LeashMark";
import { NoUndo } from "./NoUndo";
import { PanelComposer } from "./PanelComposer";
import { PanelSettings } from "./PanelSettings";
import { hide } from "./page";
import { setupError } from "./retry";

const ChangesSheet = lazySheet(async () => (await import("./ChangesSheet")).ChangesSheet);
const PhoneSheet = lazySheet(async () => (await import("./PhoneSheet")).PhoneSheet);

type SheetName = "settings" | "phone";

export function Panel() {
  const [sheet, setSheet] = useState<SheetName>();
  const [justSent, setJustSent] = useState<string>();
  const close = () => setSheet(undefined);
  const [followed, current] = [conversation.value, session.value];
  const refusal = setupError.value instanceof ApiError && errorMessage(setupError.value);

  return (
    <>
      <header class="header">
        <Bar onOpen={setSheet} />
        <div role="status">{panelHost.disconnected.value && <p class="cut-off">{words.cutOff}</p>}</div>
        {refusal && (
          <Callout tone="danger" title={words.notReady} alert>
            <DaemonMessage text={refusal} />
          </Callout>
        )}
        {current && <LeashMark session={current} />}
        {current && <NoUndo session={current} />}
      </header>
      {followed && current ? (
        <Transcript
          key={current.id}
          conversation={followed}
          session={current}
          justSent={justSent}
          invitation={<p class="muted">{words.invitation}</p>}
        />
      ) : consentRequest.value && !token.value ? (
        <ConsentScreen code={consentRequest.value.code} />
      ) : (
        <main class="empty">{!setupError.value && <p class="working">{t.loading}</p>}</main>
      )}
      {token.value && (
        <Dock session={current} waiting={waiting.value}>
          {(field) => (
            <PanelComposer field={field} onSent={setJustSent} onSettings={() => setSheet("settings")} />
          )}
        </Dock>
      )}
      {sheet === "settings" && token.value && <PanelSettings onClose={close} />}
      {sheet === "phone" && current && <PhoneSheet session={current.id} onClose={close} />}
      {reviewedTurn.value && current && (
        <ChangesSheet
          session={current}
          turn={reviewedTurn.value}
          onClose={() => {
            reviewedTurn.value = null;
          }}
        />
      )}
      <SheetHost />
      <Toast />
    </>
  );
}

function Bar({ onOpen }: { onOpen(sheet: SheetName): void }) {
  const current = session.value;
  // A new conversation can't start during a turn, because the old one would go on editing files unseen.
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
          <IconButton icon="plus" label={words.newConversation} disabled={!mayLeave} onClick={startAnew} />
          <IconButton
            icon="phone"
            label={words.phone.title}
            disabled={!current}
            onClick={() => onOpen("phone")}
          />
          <IconButton icon="sliders" label={t.settings.title} onClick={() => onOpen("settings")} />
        </>
      )}
      <IconButton icon="close" label={words.hide} onClick={hide} />
    </div>
  );
}
