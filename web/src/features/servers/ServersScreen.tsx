import { useEffect, useState } from "preact/hooks";
import { api } from "../../data/client";
import { refreshOverview } from "../../data/computer/current";
import { useOnReturn } from "../../data/computer/useOnReturn";
import { useRevision } from "../../data/computer/useRevision";
import { href } from "../../data/route";
import { Button } from "../../ui/Button";
import { EmptyState } from "../../ui/EmptyState";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { useResource } from "../../ui/useResource";
import { ComputerTitle } from "../header/ComputerTitle";
import { ConfigError } from "../header/ConfigError";
import { Header } from "../header/Header";
import { SecretsLink } from "../secrets/SecretsLink";
import { AddServerSheet } from "./AddServerSheet";
import { ImportSheet } from "./ImportSheet";
import { ServerCard } from "./ServerCard";
import "./servers.css";
import { words } from "./i18n";

const RELOAD_EVENTS = ["server_changed", "tool_changed", "approval_resolved"];

export function ServersScreen() {
  useEffect(refreshOverview, []);
  const revision = useRevision(({ type }) => RELOAD_EVENTS.includes(type));
  const { data, error, reload } = useResource(api.servers, [revision]);
  const [sheet, setSheet] = useState<"add" | "import">();

  // Signing in finishes in another tab or window and sends no event, so reload when the user comes back.
  useOnReturn(reload);

  function closeSheet() {
    setSheet(undefined);
    reload();
  }

  return (
    <>
      <Header back={href.settings}>
        <ComputerTitle title={t.servers.title} />
        <a class="text-button bar-link" href={href.audit()}>
          {t.audit.title}
        </a>
      </Header>
      <ScrollingPage focusable>
        <ConfigError />
        <p class="muted">{words.servers.lead}</p>
        {(!data || error) && <LoadingOrError error={error} onRetry={reload} />}
        {data?.servers.length === 0 && (
          <EmptyState icon="plug" title={words.servers.none} detail={words.servers.noneDetail} />
        )}
        <div class="stack">
          {data?.servers.map((server) => (
            <ServerCard key={server.name} server={server} onChange={reload} />
          ))}
        </div>
        <SecretsLink onChange={reload} />
      </ScrollingPage>
      <footer class="column footer server-footer">
        <Button look="large" label={words.importServers.open} onClick={() => setSheet("import")} />
        <Button
          look="primary large"
          icon="plus"
          label={words.addServer.title}
          onClick={() => setSheet("add")}
        />
      </footer>
      {sheet === "add" && <AddServerSheet onClose={closeSheet} />}
      {sheet === "import" && <ImportSheet onClose={closeSheet} />}
    </>
  );
}
