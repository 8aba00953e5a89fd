import { Fragment } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Project } from "../../api/types";
import { refreshOverview } from "../../data/computer/current";
import { useRevision } from "../../data/computer/useRevision";
import { href } from "../../data/route";
import { Button } from "../../ui/Button";
import { EmptyState } from "../../ui/EmptyState";
import { Icon } from "../../ui/Icon";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { Sheet } from "../../ui/Sheet";
import { ExactText } from "../../ui/text/ExactText";
import { baseName } from "../../ui/text/path";
import { useResource } from "../../ui/useResource";
import { FolderPicker } from "../folders/FolderPicker";
import { ComputerTitle } from "../header/ComputerTitle";
import { ConfigError } from "../header/ConfigError";
import { Header } from "../header/Header";
import { projectsApi } from "./api";
import { draftOf, OPENINGS, TEXTS } from "./draft";
import { words } from "./i18n";
import { ProjectSheet, RemoveSheet } from "./ProjectSheet";

type Opened = Pick<Project, "path" | "missing">;

export function ProjectsScreen() {
  useEffect(refreshOverview, []);
  const revision = useRevision(({ type }) => type === "project_changed");
  const { data, error, reload } = useResource(() => projectsApi().list(), [revision]);
  const [opened, setOpened] = useState<Opened | "new">();

  function close() {
    setOpened(undefined);
    reload();
  }

  return (
    <>
      <Header back={href.settings}>
        <ComputerTitle title={words.title} />
      </Header>
      <ScrollingPage focusable>
        <ConfigError />
        <p class="muted">{words.lead}</p>
        {(!data || error) && <LoadingOrError error={error} onRetry={reload} />}
        {data?.projects.length === 0 && (
          <EmptyState icon="folder" title={words.none} detail={words.noneDetail} />
        )}
        <div class="rows">
          {data?.projects.map((project) => (
            <Row key={project.path} project={project} onOpen={() => setOpened(project)} />
          ))}
        </div>
      </ScrollingPage>
      <footer class="column footer">
        <Button look="primary large" icon="plus" label={words.add} onClick={() => setOpened("new")} />
      </footer>
      {opened === "new" ? (
        <FolderSheet onChoose={(path) => setOpened({ path, missing: false })} onClose={close} />
      ) : opened?.missing ? (
        <RemoveSheet path={opened.path} onBack={close} onClose={close} />
      ) : (
        opened && <ProjectSheet folder={opened.path} onClose={close} />
      )}
    </>
  );
}

function Row({ project, onOpen }: { project: Project; onOpen(): void }) {
  const texts = draftOf(project);
  const set = [...TEXTS, ...OPENINGS].filter((key) => texts[key]);
  return (
    <button type="button" class="row" onClick={onOpen}>
      <span class="row-text">
        <strong>{baseName(project.path)}</strong>
        <span class="detail">{project.path}</span>
        {project.missing && <span class="detail failure">{words.missing}</span>}
        <span class="project-facts">
          {set.length === 0 && <span class="detail">{words.nothingSet}</span>}
          {set.map((key) => (
            <Fragment key={key}>
              <span class="detail">{words[key].label}</span>
              <span class="path plain">
                <ExactText text={texts[key]} />
              </span>
            </Fragment>
          ))}
        </span>
      </span>
      <Icon name="forward" />
    </button>
  );
}

function FolderSheet({ onChoose, onClose }: { onChoose(folder: string): void; onClose(): void }) {
  const [folder, setFolder] = useState("");
  return (
    <Sheet title={words.add} onClose={onClose}>
      <FolderPicker folder={folder} onChoose={setFolder} />
      <div class="stack sheet-foot">
        <Button
          look="primary large"
          label={words.next}
          disabled={!folder.trim()}
          onClick={() => onChoose(folder.trim())}
        />
      </div>
    </Sheet>
  );
}
