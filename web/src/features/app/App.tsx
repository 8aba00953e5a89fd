import { useEffect } from "preact/hooks";
import {
  computers,
  currentComputer,
  findComputer,
  inbox,
  stoppedSessions,
} from "../../data/computer/computers";
import { pairingOffer } from "../../data/pairingOffer";
import { servesApp } from "../../data/pairings";
import { route } from "../../data/route";
import { deletedSessions } from "../../data/session/deleted";
import { Toast } from "../../ui/Toast";
import { SheetHost, useAfterSheets } from "../../ui/useSheet";
import { Shortcuts } from "../desktop/Shortcuts";
import { Sidebar } from "../desktop/Sidebar";
import { isWideScreen } from "../desktop/wideScreen";
import { WithFileViewer } from "../files/WithFileViewer";
import { HomeScreen } from "../home/HomeScreen";
import { PairScreen } from "../pairing/PairScreen";
import { MissingScreen } from "../session/MissingScreen";
import { SessionScreen } from "../session/SessionScreen";
import { lazyScreen } from "./lazyScreen";

const AddComputerScreen = lazyScreen(
  async () => (await import("../pairing/AddComputerScreen")).AddComputerScreen,
);
const AddPhoneScreen = lazyScreen(async () => (await import("../devices/AddPhoneScreen")).AddPhoneScreen);
const AgentsScreen = lazyScreen(async () => (await import("../agents/AgentsScreen")).AgentsScreen);
const ApprovalScreen = lazyScreen(async () => (await import("../approval/ApprovalScreen")).ApprovalScreen);
const AuditScreen = lazyScreen(async () => (await import("../audit/AuditScreen")).AuditScreen);
const ChangesScreen = lazyScreen(async () => (await import("../changes/ChangesScreen")).ChangesScreen);
const ComparisonScreen = lazyScreen(async () => (await import("../compare/screens")).loadComparison());
const NewComparisonScreen = lazyScreen(async () => (await import("../compare/screens")).loadNewComparison());
const DevicesScreen = lazyScreen(async () => (await import("../devices/DevicesScreen")).DevicesScreen);
const NewSessionScreen = lazyScreen(
  async () => (await import("../newSession/NewSessionScreen")).NewSessionScreen,
);
const ProjectsScreen = lazyScreen(async () => (await import("../projects/ProjectsScreen")).ProjectsScreen);
const RulesScreen = lazyScreen(async () => (await import("../rules/RulesScreen")).RulesScreen);
const SearchScreen = lazyScreen(async () => (await import("../search/SearchScreen")).SearchScreen);
const ServersScreen = lazyScreen(async () => (await import("../servers/ServersScreen")).ServersScreen);
const SettingsScreen = lazyScreen(async () => (await import("../settings/SettingsScreen")).SettingsScreen);

export function App() {
  const own = computers.value.find(servesApp);
  const ownCodeOffered = pairingOffer.value !== null && servesApp(pairingOffer.value);
  const reached = own?.online.value;
  // Discard the pairing code only once the daemon has accepted our token, which might have been revoked.
  useEffect(() => {
    if (ownCodeOffered && reached) pairingOffer.value = null;
  }, [ownCodeOffered, reached]);

  const pairing = !computers.value.length || (ownCodeOffered && !own);
  return (
    <>
      {pairing ? <PairScreen /> : <PairedApp />}
      <Toast />
    </>
  );
}

function PairedApp() {
  const waiting = inbox.value.length + stoppedSessions.value.length;
  useEffect(() => {
    document.title = waiting ? `(${waiting}) Longleash` : "Longleash";
  }, [waiting]);

  return (
    <div class="panes">
      {isWideScreen.value && <Sidebar />}
      <div class="pane">
        <Screen key={currentComputer.value.device} />
      </div>
      <Shortcuts />
      <SheetHost />
    </div>
  );
}

function Screen() {
  const current = route.value;
  const isDeleted = useAfterSheets("id" in current && deletedSessions.value.has(current.id ?? ""));
  if (!findComputer(current.computer)) return <MissingScreen />;
  if (isDeleted) return <MissingScreen deleted />;
  switch (current.screen) {
    case "new":
      return <NewSessionScreen />;
    case "session":
      return (
        <WithFileViewer key={current.id} id={current.id}>
          <SessionScreen id={current.id} firstApproval={current.approval} seq={current.seq} />
        </WithFileViewer>
      );
    case "approval":
      return <ApprovalScreen key={current.approval} id={current.approval} />;
    case "changes":
      return (
        <WithFileViewer key={`changes ${current.id}`} id={current.id}>
          <ChangesScreen id={current.id} turn={current.turn} branch={current.branch} />
        </WithFileViewer>
      );
    case "compare":
      return <NewComparisonScreen />;
    case "comparison":
      return <ComparisonScreen key={current.comparison} id={current.comparison} />;
    case "audit":
      return <AuditScreen key={current.id} session={current.id} />;
    case "search":
      return <SearchScreen />;
    case "projects":
      return <ProjectsScreen />;
    case "rules":
      return <RulesScreen />;
    case "agents":
      return <AgentsScreen />;
    case "servers":
      return <ServersScreen />;
    case "devices":
      return <DevicesScreen />;
    case "addPhone":
      return <AddPhoneScreen />;
    case "settings":
      return <SettingsScreen />;
    case "addComputer":
      return <AddComputerScreen />;
    case "home":
      return <HomeScreen besideSidebar={isWideScreen.value} />;
  }
}
