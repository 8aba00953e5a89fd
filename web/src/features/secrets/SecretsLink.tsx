import { useState } from "preact/hooks";
import { Icon } from "../../ui/Icon";
import { words } from "./i18n";
import { SecretsSheet } from "./SecretsSheet";
import "./secrets.css";

/** A row that opens the list of secrets, which agents and MCP servers share. */
export function SecretsLink({ onChange }: { onChange(): void }) {
  const [open, setOpen] = useState(false);

  function close() {
    setOpen(false);
    onChange();
  }

  return (
    <>
      <div class="rows secrets-link">
        <button type="button" class="row compact" onClick={() => setOpen(true)}>
          <Icon name="shield" />
          <span class="row-text">{words.title}</span>
          <Icon name="forward" />
        </button>
      </div>
      {open && <SecretsSheet onClose={close} />}
    </>
  );
}
