import { useEffect, useState } from "preact/hooks";
import { api } from "../../data/client";
import { refreshOverview, sessions, sortedAgents } from "../../data/computer/current";
import { href } from "../../data/route";
import { Button } from "../../ui/Button";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { RadioRow } from "../../ui/RadioRow";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { Switch } from "../../ui/Switch";
import { useAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { AdoptButton } from "../agents/AdoptButton";
import { AgentNotes } from "../agents/AgentNotes";
import { DoctorButton } from "../agents/DoctorButton";
import { FolderPicker } from "../folders/FolderPicker";
import { ConfigError } from "../header/ConfigError";
import { Header } from "../header/Header";
import { ComputerPicker } from "./ComputerPicker";

/** A half-typed path makes the request fail. That isn't shown as an error, and counts as not being in git. */
const isInGit = async (path: string) =>
  path !== "" &&
  api.folders(path).then(
    ({ git }) => git,
    () => false,
  );

export function NewSessionScreen() {
  useEffect(refreshOverview, []);
  const [chosen, setChosen] = useState<string>();
  const [folder, setFolder] = useState("");
  const [ownWorktree, setOwnWorktree] = useState(false);
  const { busy, run } = useAction();

  const offered = sortedAgents.value;
  const lastUsed = offered.find(({ id, demo }) => !demo && id === sessions.value?.[0]?.agent);
  const agent = offered.find(({ id }) => id === chosen) ?? lastUsed ?? offered[0];
  const cwd = agent?.folder ?? folder.trim();
  const inGit = useResource(async () => !agent?.folder && (await isInGit(cwd)), [cwd]).data === true;

  async function start() {
    if (!agent) return;
    const session = await api.createSession(agent.id, cwd, { worktree: inGit && ownWorktree });
    location.replace(href.session(session.id));
  }

  return (
    <>
      <Header back={href.home}>
        <h1 class="bar-title">{t.newSession.title}</h1>
        <a class="icon-button" href={href.agents} aria-label={t.agents.title}>
          <Icon name="agent" />
        </a>
      </Header>
      <ScrollingPage>
        <ComputerPicker />
        <ConfigError />
        <fieldset>
          <legend class="group-title">{t.agent}</legend>
          <div class="rows">
            {offered.map(({ id, name, demo }) => (
              <RadioRow
                key={id}
                group="agent"
                title={name}
                detail={demo ? t.newSession.demo : undefined}
                checked={id === agent?.id}
                onChoose={() => setChosen(id)}
              />
            ))}
          </div>
          {agent && !agent.demo && (
            <div class="stack chosen-agent">
              <AgentNotes agent={agent} />
              <div class="button-pair">
                <DoctorButton agent={agent.id} cwd={cwd || undefined} />
                <AdoptButton agent={agent} />
              </div>
            </div>
          )}
        </fieldset>
        {agent && !agent.folder && <FolderPicker folder={folder} onChoose={setFolder} />}
        {agent?.folder && (
          <section>
            <h2 class="group-title">{t.newSession.ownFolder}</h2>
            <p class="code">{agent.folder}</p>
          </section>
        )}
      </ScrollingPage>
      <footer class="column footer">
        {inGit && (
          <Switch
            class="switch-row"
            title={t.worktree.own}
            detail={t.worktree.ownDetail}
            checked={ownWorktree}
            onChange={setOwnWorktree}
          />
        )}
        <Button
          look="primary large"
          label={t.newSession.start}
          disabled={busy || !cwd}
          onClick={() => run(start)}
        />
      </footer>
    </>
  );
}
