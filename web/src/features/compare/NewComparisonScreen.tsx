import { useEffect, useMemo, useState } from "preact/hooks";
import { refreshOverview, sortedAgents } from "../../data/computer/current";
import { href } from "../../data/route";
import { randomId } from "../../data/session/drafts";
import { Button, LinkButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { EmptyState } from "../../ui/EmptyState";
import { t } from "../../ui/i18n";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { TextField } from "../../ui/TextField";
import { useFormAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { FolderPicker } from "../folders/FolderPicker";
import { ConfigError } from "../header/ConfigError";
import { Header } from "../header/Header";
import { startApi } from "../newSession/api";
import { BaseField } from "../newSession/BaseField";
import { reword } from "../newSession/refusals";
import { useTaskDraft } from "../newSession/useTaskDraft";
import { confirmProject } from "../projects/confirmProject";
import { AttemptFields, firstAttempts, type PlannedAttempt } from "./AttemptFields";
import { compareApi } from "./api";
import { words } from "./i18n";
import "./compare.css";

/** Null if the folder is not in git. A half-typed path makes the request fail, and counts as that too. */
const branchesOf = (path: string) =>
  startApi()
    .branches(path)
    .catch(() => null);

export function NewComparisonScreen() {
  useEffect(refreshOverview, []);
  const [prompt, setPrompt] = useTaskDraft();
  const [folder, setFolder] = useState("");
  const [base, setBase] = useState("");
  const [edited, setEdited] = useState<PlannedAttempt[]>();
  const { busy, run, failure, clearFailure } = useFormAction();

  // An agent with a folder of its own, as the demo is, can't work in a worktree of the project.
  const agents = sortedAgents.value.filter(({ folder }) => !folder);
  const planned = edited ?? firstAttempts(agents);
  const attempts = planned.map(({ agent, options }) => ({ agent, options }));
  const cwd = folder.trim();
  const branches = useResource(async () => (cwd ? branchesOf(cwd) : undefined), [cwd]).data;
  const request = { cwd, prompt, base: base || undefined, attempts };
  // If the answer is lost, the same form is sent under the same id, which starts no second set of agents.
  const id = useMemo(randomId, [JSON.stringify(request)]);
  useEffect(clearFailure, [id]);

  function chooseFolder(path: string) {
    if (path !== folder) setBase("");
    setFolder(path);
  }

  async function start() {
    if (!(await confirmProject(cwd))) return;
    await compareApi()
      .start({ id, ...request })
      .catch(reword);
    setPrompt("");
    location.replace(href.comparison(id));
  }

  const header = (
    <Header back={href.new}>
      <h1 class="bar-title">{words.form.title}</h1>
    </Header>
  );
  if (!agents.length) {
    return (
      <>
        {header}
        <ScrollingPage>
          <EmptyState icon="agent" title={words.form.noAgents} detail={words.form.noAgentsDetail} />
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
          <TextField rows={4} label={words.form.prompt} initial={prompt} onText={setPrompt} />
        </div>
        <AttemptFields agents={agents} attempts={planned} onChange={setEdited} />
        <FolderPicker folder={folder} onChoose={chooseFolder} />
        {branches && <BaseField key={cwd} branches={branches} base={base} onChange={setBase} />}
      </ScrollingPage>
      <footer class="column footer stack">
        {failure}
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
