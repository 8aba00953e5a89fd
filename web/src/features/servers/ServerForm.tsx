import type { ComponentChildren } from "preact";
import type { NewServer, SavedServer } from "../../api/types";
import { Button } from "../../ui/Button";
import { Form } from "../../ui/Form";
import { t } from "../../ui/i18n";
import { Segments } from "../../ui/Segments";
import { Switch } from "../../ui/Switch";
import { TextField } from "../../ui/TextField";
import { hasUniqueNames, type KeyValue, KeyValueFields, toPairs, toRecord } from "../secrets/KeyValueFields";
import { type Audience, AudiencePicker, EVERYONE } from "./Audience";
import { words } from "./i18n";
import { hasUniquePatterns, type ToolRule, ToolRuleFields, toRules, toTools } from "./ToolRuleFields";

/** The form's contents. They may include API keys, so they are never written to storage. */
export type ServerDraft = {
  name: string;
  /** A listed server keeps its name, which its tokens and its sign-in go by. */
  isListed?: boolean;
  target: string;
  pairs: KeyValue[];
  chosen?: Audience;
  shared: boolean;
  inSessionFolder: boolean;
  rules: ToolRule[];
  callsPerMinute: string;
};

export const BLANK: ServerDraft = {
  name: "",
  target: "",
  pairs: [],
  shared: false,
  inSessionFolder: false,
  rules: [],
  callsPerMinute: "",
};

export function toDraft(name: string, saved: SavedServer): ServerDraft {
  const { target, env, headers, agents, projects, shared, inSessionFolder, tools, callsPerMinute } = saved;
  return {
    name,
    isListed: true,
    target,
    pairs: toPairs({ ...env, ...headers }),
    chosen: agents.length || projects.length ? { ...EVERYONE, agents, projects } : undefined,
    shared,
    inSessionFolder,
    rules: toRules(tools),
    callsPerMinute: callsPerMinute ? `${callsPerMinute}` : "",
  };
}

const pairKind = (target: string) => (/^\s*(https?:\/\/|<(secret|env) )/i.test(target) ? "headers" : "env");

/** A server can run in the session's folder only if it is local and isn't shared between sessions. */
const hasSessionFolder = (target: string, shared: boolean) => pairKind(target) === "env" && !shared;

export function toRequest(draft: ServerDraft) {
  const { name, target, pairs, chosen = EVERYONE, shared, inSessionFolder } = draft;
  return {
    name: name.trim(),
    target: target.trim(),
    env: pairKind(target) === "env" ? toRecord(pairs) : {},
    headers: pairKind(target) === "headers" ? toRecord(pairs) : {},
    agents: chosen.agents,
    projects: [...new Set([...chosen.projects, chosen.typedProject.trim()])].filter(Boolean),
    shared,
    inSessionFolder: inSessionFolder && hasSessionFolder(target, shared),
    tools: toTools(draft.rules),
    callsPerMinute: Number(draft.callsPerMinute),
  } satisfies NewServer;
}

type Props = {
  draft: ServerDraft;
  busy: boolean;
  submitLabel?: string;
  onChange(draft: ServerDraft): void;
  onSubmit(): void;
  children: ComponentChildren;
};

export function ServerForm({
  draft,
  busy,
  submitLabel = t.approval.review,
  onChange,
  onSubmit,
  children,
}: Props) {
  const { name, target, pairs, chosen, shared } = draft;
  const edit = (change: Partial<ServerDraft>) => onChange({ ...draft, ...change });
  const { agents, projects } = toRequest(draft);
  const hasRate = /^\d{0,9}$/.test(draft.callsPerMinute);
  const complete =
    hasRate &&
    hasUniquePatterns(draft.rules) &&
    name.trim() &&
    target.trim() &&
    hasUniqueNames(pairs) &&
    (!chosen || agents.length || projects.length);
  return (
    <Form onSubmit={onSubmit}>
      {!draft.isListed && (
        <TextField
          label={words.addServer.name}
          initial={name}
          placeholder="files"
          code
          onText={(name) => edit({ name })}
        />
      )}
      <TextField
        label={words.addServer.target}
        initial={target}
        placeholder={"npx -y some-server@1.2.3\nhttps://example.com/mcp"}
        rows={3}
        code
        onText={(target) => edit({ target })}
      />
      <KeyValueFields kind={pairKind(target)} pairs={pairs} onChange={(pairs) => edit({ pairs })} />
      <ToolRuleFields rules={draft.rules} onChange={(rules) => edit({ rules })} />
      <Segments
        label={words.servers.for}
        names={[words.servers.everyone, words.addServer.chosen]}
        second={chosen !== undefined}
        onChoose={(some) => edit({ chosen: some ? (chosen ?? EVERYONE) : undefined })}
      />
      {chosen && <AudiencePicker audience={chosen} onChange={(chosen) => edit({ chosen })} />}
      <div class="rows">
        <Switch
          title={words.servers.shared}
          detail={words.addServer.sharedDetail}
          checked={shared}
          onChange={(shared) => edit({ shared })}
        />
        {hasSessionFolder(target, shared) && (
          <Switch
            title={words.addServer.inSessionFolder}
            detail={words.addServer.inSessionFolderDetail}
            checked={draft.inSessionFolder}
            onChange={(inSessionFolder) => edit({ inSessionFolder })}
          />
        )}
      </div>
      <TextField
        label={words.toolRules.rate}
        initial={draft.callsPerMinute}
        placeholder={words.toolRules.noRate}
        onText={(text) => edit({ callsPerMinute: text.trim() })}
      />
      {!hasRate && <p class="detail failure">{words.toolRules.badRate}</p>}
      {children}
      <Button type="submit" look="primary large" label={submitLabel} disabled={busy || !complete} />
    </Form>
  );
}
