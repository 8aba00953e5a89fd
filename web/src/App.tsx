import { useEffect } from "preact/hooks";
import { AgentsScreen } from "./agents/AgentsScreen";
import { token } from "./api/token";
import { AddPhoneScreen } from "./devices/AddPhoneScreen";
import { DevicesScreen } from "./devices/DevicesScreen";
import { HomeScreen } from "./home/HomeScreen";
import { NewSessionScreen } from "./home/NewSessionScreen";
import { PairScreen } from "./pairing/PairScreen";
import { route } from "./route";
import { SessionScreen } from "./session/SessionScreen";
import { approvals, overviewLink } from "./state/overview";
import { Toast } from "./ui/Toast";

export function App() {
  return (
    <>
      {token.value ? <Paired key={token.value} /> : <PairScreen />}
      <Toast />
    </>
  );
}

function Paired() {
  const waiting = approvals.value.length;
  useEffect(() => overviewLink.open(), []);
  useEffect(() => {
    document.title = waiting ? `(${waiting}) Longleash` : "Longleash";
  }, [waiting]);

  const current = route.value;
  switch (current.screen) {
    case "home":
      return <HomeScreen />;
    case "new":
      return <NewSessionScreen />;
    case "session":
      return <SessionScreen key={current.id} id={current.id} firstApproval={current.approval} />;
    case "agents":
      return <AgentsScreen />;
    case "devices":
      return <DevicesScreen />;
    case "addPhone":
      return <AddPhoneScreen />;
  }
}
