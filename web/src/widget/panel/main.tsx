import { effect } from "@preact/signals";
import { render } from "preact";
import "../../ui/styles";
import "./panel.css";
import { setHost } from "../../data/host";
import { shieldDoubleTaps } from "../../ui/doubleTapShield";
import { language, loadDictionary } from "../../ui/i18n";
import { loadDaemonSentences } from "../../ui/i18n/daemon";
import { keepAuthorized } from "./access";
import { activity, followConversation, keepAgentWarm, panelHost } from "./chat";
import { addPick } from "./context";
import { Panel } from "./Panel";
import { listenToPage, tellPage } from "./page";

document.documentElement.lang = language;
setHost(() => panelHost);
shieldDoubleTaps();
loadDictionary().then(() => {
  listenToPage(addPick);
  keepAuthorized();
  followConversation();
  keepAgentWarm();
  effect(() => tellPage({ longleash: "activity", activity: activity.value }));
  render(<Panel />, document.body);
  loadDaemonSentences();
});
