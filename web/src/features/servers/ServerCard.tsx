import type { Server } from "../../api/types";
import { api } from "../../data/client";
import { ActionButton } from "../../ui/ActionButton";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { IconButton } from "../../ui/IconButton";
import { Sheet } from "../../ui/Sheet";
import { DaemonMessage } from "../../ui/text/DaemonMessage";
import { Facts } from "../../ui/text/Facts";
import { useAction } from "../../ui/useAction";
import { useSheet } from "../../ui/useSheet";
import { CodeBlock } from "../approval/ToolCallDetails";
import { ChangedTool } from "./ChangedTool";
import { CheckSheet } from "./CheckSheet";
import { EditServerSheet } from "./EditServerSheet";
import { audienceFacts, rulesFact } from "./facts";
import { words } from "./i18n";
import { SignInSheet } from "./SignInSheet";

export function ServerCard({ server, onChange }: { server: Server; onChange(): void }) {
  const { name, transport, target, running, signedIn, problem, failedCheck, changed, tools } = server;
  const { busy, run } = useAction();
  const signOut = () => run(() => api.signOut(name).then(onChange));

  const refreshing = (close: () => void) => () => {
    close();
    onChange();
  };
  const signIn = useSheet((close) => <SignInSheet server={server} onClose={refreshing(close)} />);
  const edit = useSheet((close) => <EditServerSheet name={name} onClose={refreshing(close)} />);
  const remove = useSheet((close) => <RemoveSheet server={server} onClose={refreshing(close)} />);
  const check = useSheet((close) => {
    function signInInstead() {
      close();
      signIn();
    }
    return <CheckSheet name={name} onSignIn={signInInstead} onClose={refreshing(close)} />;
  });

  return (
    <section class="card stack server" aria-label={name}>
      <div>
        <h2>{name}</h2>
        <p class="detail">
          {words.servers.transport[transport]}
          {signedIn && ` · ${words.servers.signedIn}`}
          {!problem && (
            <>
              {" "}
              ·{" "}
              <span class={running ? "status status-running" : "status status-asleep"}>
                {running ? words.servers.running(running) : words.servers.asleep}
              </span>
            </>
          )}
        </p>
      </div>
      <CodeBlock text={target} />
      <Facts facts={[...audienceFacts(server), rulesFact(tools)]} />
      {problem && (
        <Callout tone="danger" title={words.servers.problem}>
          <DaemonMessage text={problem} wording={server.problemWording} />
        </Callout>
      )}
      {failedCheck && !problem && <Callout tone="danger" title={words.servers.failedCheck} />}
      {changed.map((change) => (
        <ChangedTool key={change.tool} server={name} change={change} onAnswered={onChange} />
      ))}
      <div class="server-actions">
        <Button look="small" icon="pulse" label={words.servers.check} onClick={check} />
        {transport === "http" && (
          <Button
            look="small"
            label={signedIn ? words.servers.signOut : words.servers.signIn}
            disabled={busy}
            onClick={signedIn ? signOut : signIn}
          />
        )}
        <span class="server-edits">
          <IconButton icon="edit" label={words.editServer.open} onClick={edit} />
          <IconButton icon="delete" label={words.servers.remove} onClick={remove} />
        </span>
      </div>
    </section>
  );
}

function RemoveSheet({ server: { name, target }, onClose }: { server: Server; onClose(): void }) {
  return (
    <Sheet title={words.servers.confirmRemove(name)} onClose={onClose}>
      <CodeBlock text={target} />
      <p class="muted">{words.servers.removeDetail}</p>
      <ActionButton
        look="danger large"
        label={words.servers.remove}
        action={() => api.removeServer(name).then(onClose)}
      />
    </Sheet>
  );
}
