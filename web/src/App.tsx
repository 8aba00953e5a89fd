import { useEffect } from "preact/hooks";
import { HomeScreen } from "./home/HomeScreen";
import { NewSessionScreen } from "./home/NewSessionScreen";
import { PairScreen } from "./pairing/PairScreen";
import { route } from "./route";
import { MissingScreen } from "./session/MissingScreen";
import { SessionScreen } from "./session/SessionScreen";
import { computers, inbox } from "./state/computers";
import { deletedSessions } from "./state/deleted";
import { lazyScreen } from "./ui/lazy";
import { Toast } from "./ui/Toast";

const AddPhoneScreen = lazyScreen(async () => (await import("./devices/AddPhoneScreen")).AddPhoneScreen);
const AgentsScreen = lazyScreen(async () => (await import("./agents/AgentsScreen")).AgentsScreen);
const AuditScreen = lazyScreen(async () => (await import("./policy/AuditScreen")).AuditScreen);
const ChangesScreen = lazyScreen(async () => (await import("./changes/ChangesScreen")).ChangesScreen);
const DevicesScreen = lazyScreen(async () => (await import("./devices/DevicesScreen")).DevicesScreen);
const RulesScreen = lazyScreen(async () => (await import("./policy/RulesScreen")).RulesScreen);
const SearchScreen = lazyScreen(async () => (await import("./search/SearchScreen")).SearchScreen);

export function App() {
  return (
    <>
      {computers.value.length ? <Paired /> : <PairScreen />}
      <Toast />
    </>
  );
}

function Paired() {
  const waiting = inbox.value.length;
  useEffect(() => {
    document.title = waiting ? `(${waiting}) Longleash` : "Longleash";
  }, [waiting]);

  const current = route.value;
  if ("id" in current && current.id && deletedSessions.value.has(current.id))
    return <MissingScreen deleted />;
  switch (current.screen) {
    case "new":
      return <NewSessionScreen />;
    case "session":
      return (
        <SessionScreen key={current.id} id={current.id} firstApproval={current.approval} seq={current.seq} />
      );
    case "changes":
      return <ChangesScreen key={current.id} id={current.id} turn={current.turn} />;
    case "audit":
      return <AuditScreen key={current.id} session={current.id} />;
    case "search":
      return <SearchScreen />;
    case "rules":
      return <RulesScreen />;
    case "agents":
      return <AgentsScreen />;
    case "devices":
      return <DevicesScreen />;
    case "addPhone":
      return <AddPhoneScreen />;
    default:
      return <HomeScreen />;
  }
}
