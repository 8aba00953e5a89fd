import type { ServerCheck } from "../../api/types";
import { api } from "../../data/client";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { Disclosure } from "../../ui/Disclosure";
import { language, t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { CheckFooter } from "../../ui/text/CheckFooter";
import { DaemonMessage } from "../../ui/text/DaemonMessage";
import { ExactText } from "../../ui/text/ExactText";
import { LongText } from "../../ui/text/LongText";
import { useRequest } from "../../ui/useRequest";
import { words } from "./i18n";

const kilobytes = new Intl.NumberFormat(language, {
  style: "unit",
  unit: "kilobyte",
  maximumFractionDigits: 1,
});
const size = (bytes: number) => (bytes < 1000 ? `${bytes} B` : kilobytes.format(bytes / 1000));

type Props = { name: string; onSignIn(): void; onClose(): void };

export function CheckSheet({ name, onSignIn, onClose }: Props) {
  const { data, error, retry } = useRequest(() => api.checkServer(name));
  return (
    <Sheet title={t.doctor.title(name)} onClose={onClose}>
      {data && <Result {...data} />}
      {data?.needsSignIn && <Button look="primary large" label={words.servers.signIn} onClick={onSignIn} />}
      <CheckFooter answered={!!data} error={error} working={words.servers.checking} onRetry={retry} />
    </Sheet>
  );
}

function Result(check: ServerCheck) {
  const { status, detail, detailWording, fix, fixWording, needsSignIn, bytes, tools } = check;
  return (
    <>
      <Callout {...summaryOf(status, needsSignIn)} alert>
        <DaemonMessage text={detail} wording={detailWording} />
        {fix && (
          <p>
            <strong>{t.doctor.fix}:</strong> <DaemonMessage text={fix} wording={fixWording} />
          </p>
        )}
      </Callout>
      {tools.length > 0 && (
        <section aria-label={words.servers.tools(tools.length)}>
          <h3>{words.servers.tools(tools.length)}</h3>
          <p class="detail">{words.servers.cost(size(bytes))}</p>
          <ul class="server-tools">{tools.map(toolRow)}</ul>
        </section>
      )}
    </>
  );
}

function summaryOf(status: ServerCheck["status"], needsSignIn: boolean) {
  if (needsSignIn) return { tone: "waiting", title: words.servers.needsSignIn } as const;
  if (status === "fail") return { tone: "danger", title: t.doctor.notOk } as const;
  if (status === "warn") return { tone: "waiting", title: t.doctor.warned } as const;
  return { tone: "quiet", title: t.doctor.ok } as const;
}

function toolRow({ name, description, action, inSession, bytes }: ServerCheck["tools"][number]) {
  const summary = (
    <>
      <span class="path">
        <ExactText text={name} />
      </span>
      <span class="line-state">{size(bytes)}</span>
      <span class={`line-state ${inSession}`}>
        {(inSession === action ? words.servers.atGate : words.servers.inSession)[inSession]}
      </span>
    </>
  );
  return (
    <li key={name}>
      <Disclosure summary={summary}>
        {() => (
          <p class="plain">
            <LongText text={description || words.servers.noDescription} exact />
          </p>
        )}
      </Disclosure>
    </li>
  );
}
