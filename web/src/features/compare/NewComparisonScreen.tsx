import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError } from "../../api/http";
import type { Leash } from "../../api/types";
import { useComputer } from "../../data/computer/computers";
import { refreshOverview, sessions, sortedAgents } from "../../data/computer/current";
import { href } from "../../data/route";
import { randomId } from "../../data/session/drafts";
import { AwaitingComputer } from "../../ui/AwaitingComputer";
import { Button, LinkButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { EmptyState } from "../../ui/EmptyState";
import { t } from "../../ui/i18n";
import { navigate } from "../../ui/navigation";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { TextField } from "../../ui/TextField";
import { toast } from "../../ui/Toast";
import { FolderPicker } from "../folders/FolderPicker";
import { ComputerTitle } from "../header/ComputerTitle";
import { ConfigError } from "../header/ConfigError";
import { Header } from "../header/Header";
import { LeashSwitch } from "../leash/LeashSwitch";
import { useFenceAction } from "../leash/useFenceAction";
import { BaseField } from "../newSession/BaseField";
import { BranchesFailure } from "../newSession/BranchesFailure";
import { reword } from "../newSession/refusals";
import { useBranches } from "../newSession/useBranches";
import { useTaskDraft } from "../newSession/useTaskDraft";
import { confirmProject } from "../projects/confirmProject";
import { AttemptFields, firstAttempts, type PlannedAttempt } from "./AttemptFields";
import { compareApi } from "./api";
import { words } from "./i18n";
import "./compare.css";
import "../newSession/newSession.css";

export function NewComparisonScreen() {
  useEffect(refreshOverview, []);
  // Starting takes a while, in which the user may go to another computer.
  const computer = useComputer();
  const { task: prompt, typeTask, markStarted } = useTaskDraft();
  const [folder, setFolder] = useState("");
  const [base, setBase] = useState("");
  const [chosenLeash, setLeash] = useState<Leash>();
  const [edited, setEdited] = useState<PlannedAttempt[]>();
  const { busy, run, failure, clearFailure } = useFenceAction();

  // An agent with a folder of its own, as the demo is, can't work in a worktree of the project.
  const agents = sortedAgents.value.filter(({ folder }) => !folder);
  const planned = edited ?? firstAttempts(agents);
  const attempts = planned.map(({ agent, options }) => ({ agent, options }));
  const cwd = folder.trim();
  const { branches, error, reload } = useBranches(cwd);
  const leash = chosenLeash ?? branches?.leash ?? "short";
  const request = { cwd, prompt, base: base || undefined, leash, attempts };
  const form = JSON.stringify(request);
  // Every try has the same id, so that one after a lost answer starts no second set of agents.
  const [id] = useState(randomId);
  const unanswered = useRef<string[]>([]);
  useEffect(clearFailure, [form]);

  function chooseFolder(path: string) {
    if (path !== folder) setBase("");
    setFolder(path);
  }

  async function start() {
    if (!(await confirmProject(cwd))) return;
    await compareApi(computer)
      .start({ id, ...request })
      .catch((error) => {
        if (!(error instanceof ApiError)) unanswered.current.push(form);
        reword(error);
      });
    if (unanswered.current.some((earlier) => earlier !== form)) toast(words.form.mayBeEarlier);
    else markStarted();
    navigate(computer.href.comparison(id), { replace: true });
  }

  const header = (
    <Header back={href.new}>
      <ComputerTitle title={words.form.title} />
    </Header>
  );
  if (!agents.length) {
    return (
      <>
        {header}
        <ScrollingPage>
          {sessions.value ? (
            <EmptyState icon="agent" title={words.form.noAgents} detail={words.form.noAgentsDetail} />
          ) : (
            <AwaitingComputer disconnected={computer.disconnected.value} />
          )}
          <LinkButton label={t.agents.title} href={href.agents} />
        </ScrollingPage>
      </>
    );
  }
  return (
    <>
      {header}
      <ScrollingPage>
        <ConfigError />
        <div class="stack">
          <p class="muted">{words.form.lead}</p>
          <TextField rows={4} label={words.form.prompt} initial={prompt} onText={typeTask} />
        </div>
        <AttemptFields agents={agents} attempts={planned} onChange={setEdited} />
        <FolderPicker folder={folder} onChoose={chooseFolder} />
        {branches && <BaseField key={cwd} branches={branches} base={base} onChange={setBase} />}
      </ScrollingPage>
      <footer class="column footer new-session-footer">
        {failure}
        <BranchesFailure error={error} onRetry={reload} />
        {branches && <LeashSwitch leash={leash} onChange={setLeash} />}
        {branches === null && <Callout tone="quiet" title={words.form.noGit} />}
        <Button
          look="primary large"
          label={busy ? words.form.starting : words.form.start(attempts.length)}
          disabled={busy || !branches || !prompt.trim()}
          onClick={() => run(start)}
        />
      </footer>
    </>
  );
}
