import { useState } from "preact/hooks";
import type { Computer } from "../../data/computer/Computer";
import { removePairing } from "../../data/pairings";
import { outbox } from "../../data/session/outbox";
import { Button, TextButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { Icon, type IconName } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { toast } from "../../ui/Toast";
import { useAction } from "../../ui/useAction";
import { words as projects } from "../projects/i18n";
import { ComputerState } from "./ComputerState";

export function ComputerCard({ computer }: { computer: Computer }) {
  const [forgetting, setForgetting] = useState(false);
  const { href, name, address } = computer;
  return (
    <section aria-label={name.value}>
      <div class="rows">
        <div class="row static">
          <span class="tile">
            <Icon name="computer" />
          </span>
          <span class="row-text">
            <strong>{name.value}</strong>
            <span class="detail">
              <ComputerState computer={computer} />
            </span>
            <span class="detail">{new URL(address).host}</span>
          </span>
          <TextButton look="danger" label={t.computers.forget} onClick={() => setForgetting(true)} />
        </div>
        <LinkRow href={href.rules} icon="shield" title={t.rules.title} />
        <LinkRow href={href.agents} icon="agent" title={t.agents.title} />
        <LinkRow href={href.projects} icon="folder" title={projects.title} />
        <LinkRow href={href.servers} icon="plug" title={t.servers.title} />
        <LinkRow href={href.devices} icon="phone" title={t.devices.title} />
      </div>
      {forgetting && <ForgetSheet computer={computer} onClose={() => setForgetting(false)} />}
    </section>
  );
}

function LinkRow({ href, icon, title }: { href: string; icon: IconName; title: string }) {
  return (
    <a class="row compact" href={href}>
      <Icon name={icon} />
      <span class="row-text">{title}</span>
      <Icon name="forward" />
    </a>
  );
}

function ForgetSheet({ computer, onClose }: { computer: Computer; onClose(): void }) {
  const { api, device, online } = computer;
  const name = computer.name.value;
  const unsent = outbox.value.filter((prompt) => prompt.device === device).length;
  const { busy, run } = useAction();

  async function forget() {
    const isOnline = online.peek();
    // This comes first, or the app would take the end of its own token for a revocation by someone else.
    removePairing(device);
    if (isOnline) await api.revoke(device, "all").catch(() => toast(t.computers.stillListed(name)));
  }

  return (
    <Sheet title={t.computers.confirmForget(name)} onClose={onClose}>
      <p class="muted">{t.computers.forgetDetail}</p>
      {!online.value && <Callout tone="quiet" title={t.computers.stillListed(name)} />}
      {unsent > 0 && <Callout tone="waiting" title={t.computers.unsent(unsent)} />}
      <Button look="danger large" label={t.computers.forget} disabled={busy} onClick={() => run(forget)} />
    </Sheet>
  );
}
