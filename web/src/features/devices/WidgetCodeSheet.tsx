import { useState } from "preact/hooks";
import type { WidgetSite } from "../../api/types";
import { api } from "../../data/client";
import { agentName } from "../../data/computer/current";
import { Button } from "../../ui/Button";
import { Form } from "../../ui/Form";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { useFormAction } from "../../ui/useAction";
import { CodeField } from "../pairing/CodeField";

/** Authorizes a widget by the code that its panel shows, and then shows the site, agent and folder allowed. */
export function WidgetCodeSheet({ onClose }: { onClose(): void }) {
  const [code, setCode] = useState("");
  const [site, setSite] = useState<WidgetSite>();
  const { busy, run, failure } = useFormAction();
  const words = t.widget.consent;

  if (site) {
    return (
      <Sheet title={words.done} onClose={onClose}>
        <dl class="facts">
          <dt>{words.site}</dt>
          <dd class="path">{site.origin}</dd>
          <dt>{t.agent}</dt>
          <dd>{agentName(site.agent)}</dd>
          <dt>{t.folder}</dt>
          <dd class="path">{site.cwd}</dd>
        </dl>
        <p class="detail">{words.revoke}</p>
      </Sheet>
    );
  }
  return (
    <Sheet title={words.open} onClose={onClose}>
      <Form onSubmit={() => run(async () => setSite(await api.allowWidget(code.trim())))}>
        <p class="muted">{words.lead}</p>
        <CodeField label={words.code} value={code} onInput={setCode} />
        {failure}
        <Button type="submit" look="primary large" label={words.submit} disabled={busy} />
      </Form>
    </Sheet>
  );
}
