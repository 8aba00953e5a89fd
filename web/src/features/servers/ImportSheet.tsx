import { useState } from "preact/hooks";
import type { ServerCandidate } from "../../api/types";
import { api } from "../../data/client";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { EmptyState } from "../../ui/EmptyState";
import { lookUp } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { Sheet } from "../../ui/Sheet";
import { ExactText } from "../../ui/text/ExactText";
import { useFormAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { toggled } from "./Audience";
import { CandidateView } from "./CandidateView";
import { words } from "./i18n";
import { useProjects } from "./useProjects";

const PROGRAMS = {
  "claude-code": "Claude Code",
  "claude-desktop": "Claude Desktop",
  cursor: "Cursor",
  vscode: "VS Code",
  codex: "Codex",
  zed: "Zed",
};

/** Imports MCP servers from other programs' settings. None is preselected, because each runs third-party code. */
export function ImportSheet({ onClose }: { onClose(): void }) {
  const projects = useProjects();
  const [cwd, setCwd] = useState<string>();
  const found = useResource(() => api.importServers(cwd), [cwd]);
  const [ids, setIds] = useState<string[]>([]);
  const [taken, setTaken] = useState<ServerCandidate[]>();
  const { busy, run, failure, clearFailure } = useFormAction();
  const candidates = found.data?.candidates;
  const chosen = candidates?.filter(({ id }) => ids.includes(id)) ?? [];

  async function take() {
    clearFailure();
    // A settings file may have changed since it was listed, so list the servers again even if this fails.
    await api
      .importServers(
        cwd,
        chosen.map(({ id }) => id),
      )
      .finally(found.reload);
    setTaken(chosen);
  }

  if (taken) return <AdviceSheet taken={taken} onClose={onClose} />;
  return (
    <Sheet title={words.importServers.title} onClose={onClose}>
      <p class="muted">{words.importServers.lead}</p>
      {projects.length > 0 && (
        <label class="field">
          {words.importServers.project}
          <select value={cwd ?? ""} onChange={(event) => setCwd(event.currentTarget.value || undefined)}>
            <option value="">{words.importServers.noProject}</option>
            {projects.map((path) => (
              <option key={path}>{path}</option>
            ))}
          </select>
        </label>
      )}
      {(!candidates || found.error) && <LoadingOrError error={found.error} onRetry={found.reload} />}
      {candidates?.length === 0 && (
        <EmptyState
          icon="search"
          title={words.importServers.none}
          detail={Object.values(PROGRAMS).join(", ")}
        />
      )}
      {bySource(candidates ?? []).map(({ program, source, members }) => (
        <section key={source} class="stack" aria-label={program}>
          <Source program={program} source={source} />
          {members.map((candidate) => (
            <Choice
              key={candidate.id}
              candidate={candidate}
              checked={ids.includes(candidate.id)}
              onToggle={() => setIds(toggled(ids, candidate.id))}
            />
          ))}
        </section>
      ))}
      {(failure || candidates?.some(({ problem }) => !problem)) && (
        <div class="sheet-foot stack">
          {failure}
          <p class="detail">{words.importServers.trust}</p>
          <Button
            look="primary large"
            label={chosen.length ? words.importServers.confirm(chosen.length) : words.importServers.choose}
            disabled={busy || !chosen.length}
            onClick={() => run(take)}
          />
        </div>
      )}
    </Sheet>
  );
}

function bySource(candidates: ServerCandidate[]) {
  return [...Map.groupBy(candidates, ({ source }) => source ?? "")].map(([source, members]) => {
    const from = members[0]?.from ?? "";
    return { program: lookUp(PROGRAMS, from) ?? from, source, members };
  });
}

function Source({ program, source }: { program: string; source: string }) {
  return (
    <div>
      <h3>{program}</h3>
      <p class="path muted">
        <ExactText text={source} />
      </p>
    </div>
  );
}

function Choice({
  candidate,
  checked,
  onToggle,
}: {
  candidate: ServerCandidate;
  checked: boolean;
  onToggle(): void;
}) {
  const { name, problem, projects } = candidate;
  return (
    <div class="card candidate-choice">
      <label class="row-line">
        <strong>
          <ExactText text={name} />
        </strong>
        <input type="checkbox" checked={checked} disabled={Boolean(problem)} onChange={onToggle} />
      </label>
      <CandidateView candidate={candidate} more={[[words.servers.projects, projects.join("\n")]]} />
    </div>
  );
}

function AdviceSheet({ taken, onClose }: { taken: ServerCandidate[]; onClose(): void }) {
  return (
    <Sheet title={words.importServers.added(taken.length)} onClose={onClose}>
      <Callout tone="waiting" title={words.importServers.removeOriginals} alert>
        {words.importServers.removeOriginalsDetail}
      </Callout>
      {bySource(taken).map(({ program, source, members }) => (
        <div key={source} class="card stack">
          <Source program={program} source={source} />
          <p>{members.map(({ name }) => name).join(", ")}</p>
        </div>
      ))}
      <Button look="large" label={words.importServers.done} onClick={onClose} />
    </Sheet>
  );
}
