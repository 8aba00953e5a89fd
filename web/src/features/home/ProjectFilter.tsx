import { batch, computed } from "@preact/signals";
import type { Computer } from "../../data/computer/Computer";
import { computers } from "../../data/computer/computers";
import { projectOf } from "../../data/projectOf";
import { t } from "../../ui/i18n";
import { baseName } from "../../ui/text/path";
import { useResource } from "../../ui/useResource";

/** The computer that has the project to which the list of sessions is narrowed. The inbox is never narrowed. */
export const filteredComputer = computed(() =>
  computers.value.find(({ overview }) => overview.project.value),
);

const keyOf = ({ device }: Computer, project: string | null) => `${device} ${project}`;

export function ProjectFilter() {
  const all = computers.value;
  const filtered = filteredComputer.value;
  const partlyLoaded = all.filter(({ overview, online }) => overview.hasMore.value && online.value);
  const older = useResource(
    () => readProjects(partlyLoaded),
    [partlyLoaded.map(({ device }) => device).join()],
  );
  const choices = all.flatMap((computer) => {
    const { sessions, project } = computer.overview;
    const loaded = (sessions.value ?? []).map(projectOf);
    const paths = [...new Set([...loaded, ...(older.data?.get(computer) ?? []), project.value ?? []].flat())];
    return paths
      .map((path) => ({ computer, path, name: shortestName(path, paths) }))
      .sort((a, b) => a.name.localeCompare(b.name));
  });
  if (choices.length < 2 && !filtered && !partlyLoaded.length) return null;

  function choose(key: string) {
    const chosen = choices.find(({ computer, path }) => keyOf(computer, path) === key);
    batch(() => {
      for (const one of all) one.overview.chooseProject(one === chosen?.computer ? chosen.path : null);
    });
  }

  return (
    <select
      aria-label={t.home.project}
      value={filtered ? keyOf(filtered, filtered.overview.project.value) : ""}
      onChange={({ currentTarget }) => choose(currentTarget.value)}
    >
      <option value="">{t.home.allProjects}</option>
      {choices.map(({ computer, path, name }) => (
        <option key={keyOf(computer, path)} value={keyOf(computer, path)}>
          {[name, computer.label.value].filter(Boolean).join(" · ")}
        </option>
      ))}
    </select>
  );
}

/** A computer that doesn't answer, or runs an earlier release, offers only the projects of its loaded sessions. */
async function readProjects(from: Computer[]) {
  const read = async (computer: Computer) =>
    [computer, (await computer.api.usedFolders().catch(() => undefined))?.folders] as const;
  return new Map(await Promise.all(from.map(read)));
}

/** A folder's name, with as many of the folders above it as tell it from the others. */
function shortestName(path: string, others: string[]) {
  const above = path.split("/").slice(0, -1);
  let name = baseName(path);
  const isShared = () => others.some((other) => other !== path && other.endsWith(`/${name}`));
  while (above.length && isShared()) name = `${above.pop()}/${name}`;
  return name;
}
