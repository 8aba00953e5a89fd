import type { ComponentChildren } from "preact";
import type { AgentAbility, Diagnosis, DoctorCheck } from "../../api/types";
import { Callout } from "../../ui/Callout";
import { Icon } from "../../ui/Icon";
import { lookUp, t } from "../../ui/i18n";
import { DaemonMessage } from "../../ui/text/DaemonMessage";
import { words } from "./i18n";

const ICONS = { pass: "done", warn: "warning", fail: "failed", skip: "absent" } as const;
const URGENCY = { fail: 0, warn: 1, pass: 2, skip: 3 };

export function DoctorReport({ diagnosis }: { diagnosis: Diagnosis }) {
  // A phone shows only a few rows at a time, so failures are listed first.
  const checks = diagnosis.checks.toSorted((a, b) => URGENCY[a.status] - URGENCY[b.status]);
  return (
    <>
      <Callout {...summaryOf(diagnosis)} alert>
        {standingOf(diagnosis)}
      </Callout>
      <Findings title={t.doctor.checksTitle}>{checks.map(checkRow)}</Findings>
      {diagnosis.abilities.length > 0 && (
        <Findings title={t.doctor.abilitiesTitle}>{diagnosis.abilities.map(abilityRow)}</Findings>
      )}
    </>
  );
}

function summaryOf({ ok, checks }: Diagnosis) {
  if (!ok) return { tone: "danger", title: t.doctor.notOk } as const;
  // An agent with no fence is still ready for a short leash, so that warning stays in its own row.
  if (checks.some(({ id, status }) => status === "warn" && id !== "fence"))
    return { tone: "waiting", title: t.doctor.warned } as const;
  return { tone: "quiet", title: t.doctor.ok } as const;
}

/** The sign-in of an agent that can't start was never looked at, so the banner gives the real obstacle instead. */
function standingOf({ auth, checks }: Diagnosis) {
  const obstacle = checks.find(({ id, status }) => status === "fail" && id in words.cantStart);
  return (obstacle && lookUp(words.cantStart, obstacle.id)) ?? t.doctor.auth[auth];
}

function Findings({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section aria-label={title}>
      <h3 class="group-title">{title}</h3>
      <ul>{children}</ul>
    </section>
  );
}

function checkRow({ id, ...found }: DoctorCheck) {
  const name = lookUp(t.doctor.checks, id) ?? id;
  return <Finding name={name} word={t.doctor.status[found.status]} {...found} />;
}

function abilityRow({ id, has, ...found }: AgentAbility) {
  const name = lookUp(t.doctor.abilities, id) ?? id;
  const word = has ? t.doctor.has : t.doctor.lacks;
  return <Finding name={name} status={has ? "pass" : "skip"} word={word} {...found} />;
}

type Props = Omit<DoctorCheck, "id" | "fix"> & { name: string; word: string; fix?: string | null };

function Finding({ name, status, word, detail, detailWording, fix, fixWording }: Props) {
  return (
    <li class={`finding ${status}`}>
      <Icon name={ICONS[status]} />
      <strong>{name}</strong>
      <span class="finding-state">{word}</span>
      <p class="muted">
        <DaemonMessage text={detail} wording={detailWording} />
      </p>
      {fix && (
        <p>
          <strong>{t.doctor.fix}:</strong> <DaemonMessage text={fix} wording={fixWording} />
        </p>
      )}
    </li>
  );
}
