import { useState } from "preact/hooks";
import type { Server } from "../../api/types";
import { api } from "../../data/client";
import { ActionButton } from "../../ui/ActionButton";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { IconButton } from "../../ui/IconButton";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { DaemonMessage } from "../../ui/text/DaemonMessage";
import { Facts } from "../../ui/text/Facts";
import { useAction } from "../../ui/useAction";
import { CodeBlock } from "../approval/ToolCallDetails";
import { ChangedTool } from "./ChangedTool";
import { CheckSheet } from "./CheckSheet";
import { audienceFacts, rulesFact } from "./facts";
import { SignInSheet } from "./SignInSheet";

export function ServerCard({ server, onChange }: { server: Server; onChange(): void }) {
  const { name, transport, target, running, signedIn, problem, changed, tools } = server;
  const [sheet, setSheet] = useState<"check" | "signIn" | "remove">();
  const { busy, run } = useAction();
  const signIn = () => setSheet("signIn");
  const signOut = () => run(() => api.signOut(name).then(onChange));

  function closeSheet() {
    setSheet(undefined);
    onChange();
  }

  return (
    <section class="card stack server" aria-label={name}>
      <div>
        <h2>{name}</h2>
        <p class="detail">
          {t.servers.transport[transport]}
          {signedIn && ` · ${t.servers.signedIn}`}
          {!problem && (
            <>
              {" "}
              ·{" "}
              <span class={running ? "status status-running" : "status status-asleep"}>
                {running ? t.servers.running(running) : t.servers.asleep}
              </span>
            </>
          )}
        </p>
      </div>
      <CodeBlock text={target} />
      <Facts facts={[...audienceFacts(server), rulesFact(tools)]} />
      {problem && (
        <Callout tone="danger" title={t.servers.problem}>
          <DaemonMessage text={problem} />
        </Callout>
      )}
      {changed.map((change) => (
        <ChangedTool key={change.tool} server={name} change={change} onAnswered={onChange} />
      ))}
      <div class="server-actions">
        <Button look="small" icon="pulse" label={t.servers.check} onClick={() => setSheet("check")} />
        {transport === "http" && (
          <Button
            look="small"
            label={signedIn ? t.servers.signOut : t.servers.signIn}
            disabled={busy}
            onClick={signedIn ? signOut : signIn}
          />
        )}
        <IconButton icon="delete" label={t.servers.remove} onClick={() => setSheet("remove")} />
      </div>
      {sheet === "check" && <CheckSheet name={name} onSignIn={signIn} onClose={closeSheet} />}
      {sheet === "signIn" && <SignInSheet server={server} onClose={closeSheet} />}
      {sheet === "remove" && <RemoveSheet server={server} onClose={closeSheet} />}
    </section>
  );
}

function RemoveSheet({ server: { name, target }, onClose }: { server: Server; onClose(): void }) {
  return (
    <Sheet title={t.servers.confirmRemove(name)} onClose={onClose}>
      <CodeBlock text={target} />
      <p class="muted">{t.servers.removeDetail}</p>
      <ActionButton
        look="danger large"
        label={t.servers.remove}
        action={() => api.removeServer(name).then(onClose)}
      />
    </Sheet>
  );
}
