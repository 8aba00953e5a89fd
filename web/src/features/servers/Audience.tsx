import { useState } from "preact/hooks";
import { agentName, sortedAgents } from "../../data/computer/current";
import { t } from "../../ui/i18n";
import { TextField } from "../../ui/TextField";
import { baseName } from "../../ui/text/path";
import { words } from "./i18n";
import { useProjects } from "./useProjects";

/** The agents and projects that get a server. An empty list means all of them. */
export type Audience = { agents: string[]; projects: string[]; typedProject: string };

export const EVERYONE: Audience = { agents: [], projects: [], typedProject: "" };

export const toggled = (list: string[], item: string) =>
  list.includes(item) ? list.filter((other) => other !== item) : [...list, item];

export function AudiencePicker({
  audience,
  onChange,
}: {
  audience: Audience;
  onChange(audience: Audience): void;
}) {
  // A listed server may name an agent that is gone, or a project that isn't recent. Those need a row too.
  const [initial] = useState(audience);
  const agents = new Set([...sortedAgents.value.map(({ id }) => id), ...initial.agents]);
  const projects = new Set([...useProjects(), ...initial.projects]);
  const row = (list: "agents" | "projects", value: string, title: string, detail?: string) => (
    <label key={value} class="row compact">
      <span class="row-text">
        {title}
        {detail && <span class="detail">{detail}</span>}
      </span>
      <input
        type="checkbox"
        checked={audience[list].includes(value)}
        onChange={() => onChange({ ...audience, [list]: toggled(audience[list], value) })}
      />
    </label>
  );
  return (
    <>
      <p class="detail">{words.addServer.chosenDetail}</p>
      <fieldset>
        <legend class="group-title">{words.servers.agents}</legend>
        <div class="rows">{[...agents].map((id) => row("agents", id, agentName(id)))}</div>
      </fieldset>
      <fieldset>
        <legend class="group-title">{words.servers.projects}</legend>
        <div class="stack">
          <div class="rows">{[...projects].map((path) => row("projects", path, baseName(path), path))}</div>
          <TextField
            label={t.newSession.path}
            initial={audience.typedProject}
            placeholder="~/code/shop"
            code
            onText={(typedProject) => onChange({ ...audience, typedProject })}
          />
        </div>
      </fieldset>
    </>
  );
}
