import { useState } from "preact/hooks";
import type { ListedRule, PolicyView } from "../../api/types";
import { api } from "../../data/client";
import { useRevision } from "../../data/computer/useRevision";
import { href } from "../../data/route";
import { ActionButton } from "../../ui/ActionButton";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { EmptyState } from "../../ui/EmptyState";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { Sheet } from "../../ui/Sheet";
import { useResource } from "../../ui/useResource";
import { ComputerTitle } from "../header/ComputerTitle";
import { ConfigError } from "../header/ConfigError";
import { Header } from "../header/Header";
import { RuleScope, RuleText } from "../policy/RuleText";
import { AddRuleSheet } from "./AddRuleSheet";

const ICONS = { allow: "done", ask: "shield", deny: "failed" } as const;

export function RulesScreen() {
  const revision = useRevision(({ type }) => type === "policy_changed" || type === "session_deleted");
  const { data: policy, error, reload } = useResource(api.policy, [revision]);
  const [adding, setAdding] = useState(false);
  const [removing, setRemoving] = useState<ListedRule>();

  function closeSheet() {
    setAdding(false);
    setRemoving(undefined);
    reload();
  }

  const saved = policy?.rules.filter(({ session }) => !session) ?? [];
  const ofSessions = policy?.rules.filter(({ session }) => session) ?? [];
  return (
    <>
      <Header back={href.settings}>
        <ComputerTitle title={t.rules.title} />
        <a class="text-button bar-link" href={href.audit()}>
          {t.audit.title}
        </a>
      </Header>
      <ScrollingPage focusable>
        <ConfigError />
        {(!policy || error) && <LoadingOrError error={error} onRetry={reload} />}
        {policy && (
          <>
            <p class="muted">{t.rules.lead}</p>
            <Group title={t.rules.saved} rules={saved} onRemove={setRemoving} />
            {ofSessions.length > 0 && (
              <Group title={t.rules.ofSessions} rules={ofSessions} onRemove={setRemoving} />
            )}
            <Defaults defaults={policy.defaults} />
          </>
        )}
      </ScrollingPage>
      <footer class="column footer">
        <Button look="primary large" icon="plus" label={t.rules.add} onClick={() => setAdding(true)} />
      </footer>
      {adding && <AddRuleSheet onClose={closeSheet} />}
      {removing && <RemoveSheet listed={removing} onClose={closeSheet} />}
    </>
  );
}

function Group({
  title,
  rules,
  onRemove,
}: {
  title: string;
  rules: ListedRule[];
  onRemove(listed: ListedRule): void;
}) {
  return (
    <section aria-label={title}>
      <h2 class="group-title">{title}</h2>
      {!rules.length && <EmptyState icon="shield" title={t.rules.none} detail={t.rules.noneDetail} />}
      <ul class="rows">
        {rules.map((listed) => (
          <li key={listed.id} class={`row rule ${listed.rule.action}`}>
            <Icon name={ICONS[listed.rule.action]} />
            <Description listed={listed} />
            <button
              type="button"
              class="icon-button"
              aria-label={t.rules.remove}
              onClick={() => onRemove(listed)}
            >
              <Icon name="delete" />
            </button>
          </li>
        ))}
      </ul>
    </section>
  );
}

function Description({ listed: { rule, session, title } }: { listed: ListedRule }) {
  return (
    <span class="row-text">
      <span>
        <RuleText rule={rule} />
      </span>
      {session ? (
        <span class="detail one-line">{title ?? t.session.untitled}</span>
      ) : (
        <span class="detail">
          <RuleScope rule={rule} />
        </span>
      )}
    </span>
  );
}

function Defaults({ defaults }: { defaults: PolicyView["defaults"] }) {
  return (
    <section aria-label={t.rules.defaults}>
      <h2 class="group-title">{t.rules.defaults}</h2>
      <ul class="rows">
        {defaults.map(({ kind, action }) => (
          <li key={kind} class="row compact">
            <Icon name={kind} />
            <span class="row-text">{t.verb[kind]}</span>
            <span class={`line-state ${action}`}>{t.rule.action[action]}</span>
          </li>
        ))}
      </ul>
      <p class="detail group-note">{t.rules.defaultsDetail}</p>
    </section>
  );
}

function RemoveSheet({ listed, onClose }: { listed: ListedRule; onClose(): void }) {
  return (
    <Sheet title={t.rules.confirmRemove} onClose={onClose}>
      <Description listed={listed} />
      {listed.rule.action !== "allow" && <Callout tone="waiting" title={t.rules.loosens} />}
      <ActionButton
        look="danger large"
        label={t.rules.remove}
        action={() => api.removeRule(listed.id).then(onClose)}
      />
    </Sheet>
  );
}
