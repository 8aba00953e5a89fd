import { useEffect, useState } from "preact/hooks";
import { refreshOverview, sortedAgents } from "../../data/computer/current";
import { href } from "../../data/route";
import { Button } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { ComputerTitle } from "../header/ComputerTitle";
import { ConfigError } from "../header/ConfigError";
import { Header } from "../header/Header";
import { SecretsLink } from "../secrets/SecretsLink";
import { AddAgentSheet } from "./AddAgentSheet";
import { AgentRow } from "./AgentRow";

export function AgentsScreen() {
  useEffect(refreshOverview, []);
  const [adding, setAdding] = useState(false);
  return (
    <>
      <Header back={href.settings}>
        <ComputerTitle title={t.agents.title} />
      </Header>
      <ScrollingPage>
        <ConfigError />
        <p class="muted">{t.agents.lead}</p>
        <ul class="rows">
          {sortedAgents.value.map((agent) => (
            <AgentRow key={agent.id} agent={agent} />
          ))}
        </ul>
        <SecretsLink onChange={refreshOverview} />
      </ScrollingPage>
      <footer class="column footer">
        <Button look="primary large" icon="plus" label={t.addAgent.title} onClick={() => setAdding(true)} />
      </footer>
      {adding && <AddAgentSheet onClose={() => setAdding(false)} />}
    </>
  );
}
