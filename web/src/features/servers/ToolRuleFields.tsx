import type { Server } from "../../api/types";
import { Button } from "../../ui/Button";
import { IconButton } from "../../ui/IconButton";
import { t } from "../../ui/i18n";
import { TextField } from "../../ui/TextField";
import { words } from "./i18n";

type Action = Server["tools"][string];
export type ToolRule = { id: number; pattern: string; action: Action };

const ACTIONS: Action[] = ["allow", "ask", "deny"];

const filled = (rules: ToolRule[]) => rules.filter(({ pattern }) => pattern.trim());

export const toRules = (tools: Server["tools"]): ToolRule[] =>
  Object.entries(tools).map(([pattern, action], id) => ({ id, pattern, action }));

export const toTools = (rules: ToolRule[]): Server["tools"] =>
  Object.fromEntries(filled(rules).map(({ pattern, action }) => [pattern.trim(), action]));

/** Whether `toTools` loses none of the rules. */
export const hasUniquePatterns = (rules: ToolRule[]) =>
  Object.keys(toTools(rules)).length === filled(rules).length;

export function ToolRuleFields({
  rules,
  onChange,
}: {
  rules: ToolRule[];
  onChange(rules: ToolRule[]): void;
}) {
  const edit = (id: number, change: Partial<ToolRule>) =>
    onChange(rules.map((rule) => (rule.id === id ? { ...rule, ...change } : rule)));
  const add = () => onChange([...rules, { id: (rules.at(-1)?.id ?? 0) + 1, pattern: "", action: "ask" }]);
  return (
    <>
      {rules.map(({ id, pattern, action }) => (
        <div key={id} class="field-pair">
          <TextField
            label={words.toolRules.pattern}
            initial={pattern}
            placeholder="delete_*"
            code
            focused={!pattern}
            onText={(pattern) => edit(id, { pattern })}
          />
          <label class="field">
            {words.toolRules.action}
            <select
              value={action}
              onChange={(event) => edit(id, { action: event.currentTarget.value as Action })}
            >
              {ACTIONS.map((action) => (
                <option key={action} value={action}>
                  {t.rule.action[action]}
                </option>
              ))}
            </select>
          </label>
          <IconButton
            icon="close"
            label={words.toolRules.remove}
            onClick={() => onChange(rules.filter((rule) => rule.id !== id))}
          />
        </div>
      ))}
      {rules.length > 0 && <p class="detail">{words.toolRules.detail}</p>}
      {!hasUniquePatterns(rules) && <p class="detail failure">{words.toolRules.twice}</p>}
      <Button look="small" icon="plus" label={words.toolRules.add} onClick={add} />
    </>
  );
}
