import type { ComponentChildren } from "preact";
import type { NewServer } from "../../api/types";
import { Button } from "../../ui/Button";
import { Form } from "../../ui/Form";
import { t } from "../../ui/i18n";
import { Segments } from "../../ui/Segments";
import { Switch } from "../../ui/Switch";
import { TextField } from "../../ui/TextField";
import { type Audience, AudiencePicker, EVERYONE } from "./Audience";
import { words } from "./i18n";
import { hasUniqueNames, type KeyValue, KeyValueFields, toRecord } from "./KeyValueFields";

/** The form's contents. They may include API keys, so they are never written to storage. */
export type ServerDraft = {
  name: string;
  target: string;
  pairs: KeyValue[];
  chosen?: Audience;
  shared: boolean;
  inSessionFolder: boolean;
};

export const BLANK: ServerDraft = { name: "", target: "", pairs: [], shared: false, inSessionFolder: false };

const pairKind = (target: string) => (/^\s*https?:\/\//i.test(target) ? "headers" : "env");

/** A server can run in the session's folder only if it is local and isn't shared between sessions. */
const hasSessionFolder = (target: string, shared: boolean) => pairKind(target) === "env" && !shared;

export function toRequest({ name, target, pairs, chosen = EVERYONE, shared, inSessionFolder }: ServerDraft) {
  return {
    name: name.trim(),
    target: target.trim(),
    [pairKind(target)]: toRecord(pairs),
    agents: chosen.agents,
    projects: [...new Set([...chosen.projects, chosen.typedProject.trim()])].filter(Boolean),
    shared,
    inSessionFolder: inSessionFolder && hasSessionFolder(target, shared),
  } satisfies NewServer;
}

type Props = {
  draft: ServerDraft;
  busy: boolean;
  onChange(draft: ServerDraft): void;
  onSubmit(): void;
  children: ComponentChildren;
};

export function ServerForm({ draft, busy, onChange, onSubmit, children }: Props) {
  const { name, target, pairs, chosen, shared } = draft;
  const edit = (change: Partial<ServerDraft>) => onChange({ ...draft, ...change });
  const { agents, projects } = toRequest(draft);
  const complete =
    name.trim() && target.trim() && hasUniqueNames(pairs) && (!chosen || agents.length || projects.length);
  return (
    <Form onSubmit={onSubmit}>
      <TextField
        label={words.addServer.name}
        initial={name}
        placeholder="files"
        code
        onText={(name) => edit({ name })}
      />
      <TextField
        label={words.addServer.target}
        initial={target}
        placeholder={"npx -y some-server@1.2.3\nhttps://example.com/mcp"}
        rows={3}
        code
        onText={(target) => edit({ target })}
      />
      <KeyValueFields kind={pairKind(target)} pairs={pairs} onChange={(pairs) => edit({ pairs })} />
      {!hasUniqueNames(pairs) && <p class="detail failure">{words.addServer.nameEach}</p>}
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
      {children}
      <Button type="submit" look="primary large" label={t.approval.review} disabled={busy || !complete} />
    </Form>
  );
}
