import { useEffect } from "preact/hooks";
import { approvals } from "../../data/computer/current";
import { host } from "../../data/host";
import { href } from "../../data/route";
import { AwaitingComputer } from "../../ui/AwaitingComputer";
import { LinkButton } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { ComputerTitle } from "../header/ComputerTitle";
import { Header } from "../header/Header";
import { ApprovalPanel } from "./ApprovalPanel";
import { NoLongerWaiting } from "./NoLongerWaiting";
import { useWasPending } from "./useWasPending";

const toInbox = () => location.replace(href.home);

/** Shows an approval that belongs to no session, such as a gateway call from an outside MCP client. */
export function ApprovalScreen({ id }: { id: string }) {
  const approval = approvals.value.find((approval) => approval.id === id);
  const wasPending = useWasPending(id);
  const justSettled = wasPending && !approval;
  useEffect(() => {
    if (justSettled) toInbox();
  }, [justSettled]);

  return (
    <>
      <Header back={href.home} waiting={approvals.value.length - (approval ? 1 : 0)}>
        <ComputerTitle title={t.gate.noSession} />
      </Header>
      <main class="column empty">
        {!approval && wasPending === undefined && (
          <AwaitingComputer disconnected={host().disconnected.value} />
        )}
        {!approval && wasPending === false && (
          <>
            <NoLongerWaiting id={id} />
            <LinkButton label={t.desktop.inbox} href={href.home} />
          </>
        )}
      </main>
      {approval && (
        <footer class="column dock">
          <ApprovalPanel approval={approval} others={0} onPutAside={toInbox} />
        </footer>
      )}
    </>
  );
}
