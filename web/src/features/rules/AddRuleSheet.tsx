import { useState } from "preact/hooks";
import type { Rule, RuleAction, ToolKind } from "../../api/types";
import { api } from "../../data/client";
import { sessions, sortedAgents } from "../../data/computer/current";
import { ActionButton } from "../../ui/ActionButton";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { baseName } from "../../ui/text/path";
import { RuleScope, RuleText } from "../policy/RuleText";

const ACTIONS: RuleAction[] = ["allow", "ask", "deny"];
const EXAMPLES = { command: "cargo test", path: "docs/**", host: "example.com", tool: "github/get_issue" };
/** What a rule can be about: a kind of tool call, or a tool that is known by its name. */
type Topic = ToolKind | "tool" | "web_search";
/** The field that narrows a rule, for each topic. */
const NARROWED_BY: Record<Topic, keyof typeof EXAMPLES | null> = {
  execute: "command",
  edit: "path",
  read: "path",
  search: "path",
  move: "path",
  delete: "path",
  fetch: "host",
  web_search: null,
  tool: "tool",
  think: null,
  switch_mode: null,
  other: null,
};

export function AddRuleSheet({ onClose }: { onClose(): void }) {
  const [action, setAction] = useState<RuleAction>("allow");
  const [kind, setKind] = useState<Topic>("execute");
  const [patterns, setPatterns] = useState({ command: "", path: "", host: "", tool: "" });
  const [project, setProject] = useState("");
  const [agent, setAgent] = useState("");

  const narrowing = NARROWED_BY[kind];
  const pattern = narrowing && patterns[narrowing].trim();
  const rule: Rule = { action, project: project || undefined, agent: agent || undefined };
  if (kind === "web_search") rule.tool = kind;
  else if (kind !== "tool") rule.kind = kind;
  if (pattern) rule[narrowing] = pattern;
  // An empty pattern must not create a rule that allows a whole kind of call. Only the defaults can do that.
  const unfinished = (action === "allow" || kind === "tool") && pattern === "";
  const topics = { ...t.verb, tool: t.gate.verb, web_search: t.rules.form.webSearch };
  const projects = new Set(sessions.value?.map(({ worktree, cwd }) => worktree?.project ?? cwd));

  return (
    <Sheet title={t.rules.add} onClose={onClose}>
      <fieldset class="segments" aria-label={t.rules.form.action}>
        {ACTIONS.map((choice) => (
          <button
            key={choice}
            type="button"
            aria-pressed={choice === action}
            onClick={() => setAction(choice)}
          >
            {t.rule.action[choice]}
          </button>
        ))}
      </fieldset>
      <Select<Topic>
        label={t.rules.form.kind}
        value={kind}
        options={(Object.keys(NARROWED_BY) as Topic[]).map((value) => [value, topics[value]])}
        onChoose={setKind}
      />
      {narrowing && (
        <label class="field">
          {t.rules.form[narrowing]}
          <input
            key={narrowing}
            class="path-input"
            defaultValue={patterns[narrowing]}
            placeholder={t.rules.form.example(EXAMPLES[narrowing])}
            onInput={(event) => setPatterns({ ...patterns, [narrowing]: event.currentTarget.value })}
            autocapitalize="off"
            autocorrect="off"
            spellcheck={false}
          />
        </label>
      )}
      <div class="field-pair">
        <Select
          label={t.worktree.project}
          value={project}
          options={[
            ["", t.rules.form.any],
            ...[...projects].map((path): Option<string> => [path, `${baseName(path)} · ${path}`]),
          ]}
          onChoose={setProject}
        />
        <Select
          label={t.agent}
          value={agent}
          options={[
            ["", t.rules.form.any],
            ...sortedAgents.value.map(({ id, name }): Option<string> => [id, name]),
          ]}
          onChoose={setAgent}
        />
      </div>
      <output class="offer">
        <span>
          <RuleText rule={narrowing && unfinished ? { ...rule, [narrowing]: "…" } : rule} />
        </span>
        <span class="detail">
          <RuleScope rule={rule} />
        </span>
      </output>
      <ActionButton
        label={t.rules.form.save}
        disabled={unfinished}
        action={() => api.addRule(rule).then(onClose)}
      />
    </Sheet>
  );
}

type Option<Value> = [value: Value, name: string];
type SelectProps<Value> = {
  label: string;
  value: Value;
  options: Option<Value>[];
  onChoose(value: Value): void;
};

function Select<Value extends string>({ label, value, options, onChoose }: SelectProps<Value>) {
  return (
    <label class="field">
      {label}
      <select value={value} onChange={(event) => onChoose(event.currentTarget.value as Value)}>
        {options.map(([value, name]) => (
          <option key={value} value={value}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}
