import { useState } from "preact/hooks";
import type { Branches } from "../../api/types";
import { Button } from "../../ui/Button";
import { Form } from "../../ui/Form";
import { Icon } from "../../ui/Icon";
import { Sheet } from "../../ui/Sheet";
import { TextField } from "../../ui/TextField";
import { BaseField } from "./BaseField";
import { words } from "./i18n";

/** An empty name stands for the default. */
export type BranchChoice = { branch: string; base: string };

type Props = { branches: Branches; choice: BranchChoice; onChange(choice: BranchChoice): void };

/** One line that names a new worktree's branch and base, and opens a sheet to change them. */
export function BranchRow({ branches, choice, onChange }: Props) {
  const [isOpen, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <button type="button" class="branch-row" aria-haspopup="dialog" onClick={() => setOpen(true)}>
        <Icon name="fork" />
        <span class="one-line">
          {words.branch.summary(choice.branch, choice.base || branches.current || words.branch.detached)}
        </span>
        <Icon name="forward" />
      </button>
      {isOpen && (
        <Sheet title={words.branch.title} unsaved={false} onClose={close}>
          <Form onSubmit={close}>
            <TextField
              code
              label={words.branch.name}
              initial={choice.branch}
              placeholder={words.branch.automatic}
              onText={(text) => onChange({ ...choice, branch: text.trim() })}
            />
            <BaseField
              branches={branches}
              base={choice.base}
              onChange={(base) => onChange({ ...choice, base })}
            />
            <Button look="primary large" label={words.branch.done} onClick={close} />
          </Form>
        </Sheet>
      )}
    </>
  );
}
