import { useEffect, useRef, useState } from "preact/hooks";
import type { Leash } from "../../api/types";
import { useComputer } from "../../data/computer/computers";
import { refreshOverview, sessions, sortedAgents } from "../../data/computer/current";
import { href } from "../../data/route";
import { changeDraft, draftAt, newDraft, randomId, TASK_KEY } from "../../data/session/drafts";
import { enqueue } from "../../data/session/outbox";
import { AwaitingComputer } from "../../ui/AwaitingComputer";
import { Button, LinkButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { RadioRow } from "../../ui/RadioRow";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { Switch } from "../../ui/Switch";
import { TextField } from "../../ui/TextField";
import { baseName } from "../../ui/text/path";
import { AdoptButton } from "../adoption/AdoptButton";
import { AgentNotes } from "../agents/AgentNotes";
import { DoctorButton } from "../agents/DoctorButton";
import { UploadList } from "../attachments/UploadList";
import { FolderPicker } from "../folders/FolderPicker";
import { ConfigError } from "../header/ConfigError";
import { Header } from "../header/Header";
import { words as leashes } from "../leash/i18n";
import { LeashSwitch } from "../leash/LeashSwitch";
import { useFenceAction } from "../leash/useFenceAction";
import { confirmProject } from "../projects/confirmProject";
import { startApi } from "./api";
import { BranchesFailure } from "./BranchesFailure";
import { type BranchChoice, BranchRow } from "./BranchRow";
import { ComputerPicker } from "./ComputerPicker";
import { words } from "./i18n";
import "./newSession.css";
import { navigate } from "../../ui/navigation";
import { type ChosenOptions, OptionFields } from "./OptionFields";
import { reword } from "./refusals";
import { useBranches } from "./useBranches";
import { useTaskDraft } from "./useTaskDraft";

/** Only the start of a task names its branch, and all of a long one would not fit in the request. */
const NAMING_CHARS = 1000;

export function NewSessionScreen() {
  useEffect(refreshOverview, []);
  // Starting takes a while, in which the user may go to another computer.
  const computer = useComputer();
  const [chosen, setChosen] = useState<string>();
  const [folder, setFolder] = useState("");
  const [ownWorktree, setOwnWorktree] = useState(false);
  const [chosenLeash, setLeash] = useState<Leash>();
  const { task, typeTask, markStarted } = useTaskDraft();
  const [optionsByAgent, setOptionsByAgent] = useState(new Map<string, ChosenOptions>());
  const [branchChoice, setBranchChoice] = useState<BranchChoice>({ branch: "", base: "" });
  const { busy, run, failure, clearFailure } = useFenceAction();

  const offered = sortedAgents.value;
  const lastUsed = offered.find(({ id, demo }) => !demo && id === sessions.value?.[0]?.agent);
  const agent = offered.find(({ id }) => id === chosen) ?? lastUsed ?? offered[0];
  const cwd = agent?.folder ?? folder.trim();
  const { branches, error, reload } = useBranches(agent?.folder ? "" : cwd);
  // A session that was asked to be kept apart must not start in the project's own folder instead.
  const awaitsBranches = !agent?.folder && branches === undefined && (ownWorktree || chosenLeash === "long");
  const leash = branches ? (chosenLeash ?? branches.leash) : "short";
  const worktree = leash === "long" || (ownWorktree && !!branches);
  const options = (agent && optionsByAgent.get(agent.id)) ?? {};
  const choices = JSON.stringify([agent?.id, cwd, worktree, leash, branchChoice, options]);
  useEffect(clearFailure, [choices]);
  // If the answer is lost, the same choices are sent under the same id, which starts no second session.
  const requestIds = useRef(new Map<string, string>()).current;

  function chooseFolder(path: string) {
    // The base was one of the last folder's branches.
    if (path !== folder) setBranchChoice((choice) => ({ ...choice, base: "" }));
    setFolder(path);
  }

  async function start() {
    if (!agent || (worktree && !(await confirmProject(cwd)))) return;
    const requestId = requestIds.get(choices) ?? randomId();
    requestIds.set(choices, requestId);
    const { branch, base } = branchChoice;
    const apart = worktree && {
      worktree,
      leash,
      task: task.trimStart().slice(0, NAMING_CHARS),
      branch: branch || undefined,
      base: base || undefined,
    };
    const { id } = await startApi(computer.http)
      .create({ agent: agent.id, cwd, options, requestId, ...apart })
      .catch(reword);
    const attachments = draftAt(TASK_KEY).peek().files ?? [];
    if (task.trim() || attachments.length)
      enqueue(id, { ...newDraft(task), attachments, delivery: "queue" }, computer);
    changeDraft(TASK_KEY, { files: [] });
    markStarted();
    navigate(computer.href.session(id), { replace: true });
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
        <TextField
          rows={3}
          label={words.task}
          initial={task}
          placeholder={words.taskHint}
          onText={typeTask}
        />
        <UploadList />
        <fieldset>
          <legend class="group-title">{t.agent}</legend>
          {!sessions.value && <AwaitingComputer disconnected={computer.disconnected.value} />}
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
              <OptionFields
                key={agent.id}
                agent={agent}
                chosen={options}
                onChange={(chosen) => setOptionsByAgent(new Map(optionsByAgent).set(agent.id, chosen))}
              />
              <AgentNotes agent={agent} />
              <div class="button-pair">
                <DoctorButton agent={agent.id} cwd={cwd || undefined} />
                <AdoptButton agent={agent} />
              </div>
            </div>
          )}
        </fieldset>
        {agent && !agent.folder && <FolderPicker folder={folder} onChoose={chooseFolder} />}
        {agent?.folder && (
          <section>
            <h2 class="group-title">{t.newSession.ownFolder}</h2>
            <p class="code">{agent.folder}</p>
          </section>
        )}
        {agent && !agent.demo && (
          <LinkButton look="small" icon="fork" label={words.compare} href={href.compare} />
        )}
      </ScrollingPage>
      <footer class="column footer new-session-footer">
        {failure}
        <BranchesFailure error={error} onRetry={reload} />
        {branches && leash === "short" && (
          <Switch
            class="switch-row"
            title={words.worktree}
            detail={words.worktreeDetail}
            checked={ownWorktree}
            onChange={setOwnWorktree}
          />
        )}
        {branches && worktree && (
          <BranchRow branches={branches} choice={branchChoice} onChange={setBranchChoice} />
        )}
        {branches && <LeashSwitch leash={leash} onChange={setLeash} />}
        {branches === null && chosenLeash === "long" && <Callout tone="quiet" title={leashes.noGit} />}
        <Button
          look="primary large"
          label={busy ? words.starting : t.newSession.start}
          disabled={busy || !cwd || awaitsBranches}
          onClick={() => run(start)}
        />
        {/* The folder's own row is often scrolled out of sight. */}
        {cwd && <p class="detail centered one-line">{words.startsIn(baseName(cwd))}</p>}
      </footer>
    </>
  );
}
