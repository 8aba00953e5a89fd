import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { PageData, partsOf } from "../../features/transcript/PageContext";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { ExactText } from "../../ui/text/ExactText";
import { type PromptContext, removeFromContext } from "./context";
import { words } from "./i18n";

/** Shows a chip for each part of the next prompt's context, to inspect or remove. `children` come first. */
export function ContextChips({ context, children }: { context: PromptContext; children: ComponentChildren }) {
  const [openKey, setOpenKey] = useState<string>();
  const parts = partsOf(context);
  const open = parts.find(({ key }) => key === openKey);
  return (
    <>
      {open && <PageData value={open.data} />}
      <div class="pills">
        {children}
        <ul aria-label={words.goesWith}>
          {parts.map(({ key, icon, name, place, data }) => (
            <li key={key} class="pill part" data-icon={icon}>
              <button
                type="button"
                title={place}
                aria-expanded={key === openKey}
                onClick={() => setOpenKey(key === openKey ? undefined : key)}
              >
                <Icon name={icon} />
                <span class="one-line">
                  <ExactText text={name} />
                  {place && (
                    <span class="muted">
                      {" "}
                      <ExactText text={place} />
                    </span>
                  )}
                </span>
              </button>
              <button
                type="button"
                aria-label={t.attachments.remove(`${name} ${place ?? ""}`.trim())}
                onClick={() => removeFromContext(data)}
              >
                <Icon name="close" />
              </button>
            </li>
          ))}
        </ul>
      </div>
    </>
  );
}
