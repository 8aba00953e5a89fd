import { effect } from "@preact/signals";
import { render } from "preact";
import "./ui/styles";
import { currentComputer } from "./data/computer/computers";
import { permitOnly } from "./data/computer/contentPolicy";
import { demoName } from "./data/computer/Overview";
import { setHost } from "./data/host";
import { pairings } from "./data/pairings";
import { persistStorage } from "./data/persistStorage";
import { App } from "./features/app/App";
import { connectComputers } from "./features/app/connectComputers";
import { keepAppCurrent } from "./features/app/upgrade";
import { resumed } from "./features/pairing/reloadToAdd";
import { reportPresence } from "./features/push/presence";
import { handleNotificationTaps } from "./features/push/sync";
import { shieldDoubleTaps } from "./ui/doubleTapShield";
import { language, loadDictionary, t } from "./ui/i18n";
import { loadDaemonSentences } from "./ui/i18n/daemon";
import { keepSheetsInHistory } from "./ui/navigation";
import { fitToViewport } from "./ui/viewport";

document.documentElement.lang = language;
setHost(() => currentComputer.value);
fitToViewport();
shieldDoubleTaps();
keepSheetsInHistory();
persistStorage();
permitOnly([...pairings.peek(), resumed.offer].flatMap((computer) => computer?.address ?? []));
connectComputers();
keepAppCurrent();
reportPresence();
handleNotificationTaps();
loadDictionary().then(() => {
  demoName.value = t.demo.name;
  render(<App />, document.body);
  // Only a paired device is told anything that the app's own dictionary lacks.
  effect(() => void (pairings.value.length && loadDaemonSentences()));
});
