import { useEffect, useState } from "preact/hooks";
import { refreshOverview, sortedAgents } from "../../data/computer/current";
import { href } from "../../data/route";
import { Button } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { ComputerTitle } from "../header/ComputerTitle";
import { ConfigError } from "../header/ConfigError";
import { Header } from "../header/Header";
import { AddAgentSheet } from "./AddAgentSheet";
import { AgentNotes } from "./AgentNotes";
import { DoctorButton } from "./DoctorButton";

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
            <li key={agent.id} class="row agent">
              <div class="row-line">
                <span class="row-text">
                  <strong>{agent.name}</strong>
                  {agent.id !== agent.name && <span class="detail">{agent.id}</span>}
                </span>
                <DoctorButton agent={agent.id} />
              </div>
              <AgentNotes agent={agent} />
            </li>
          ))}
        </ul>
      </ScrollingPage>
      <footer class="column footer">
        <Button look="primary large" icon="plus" label={t.addAgent.title} onClick={() => setAdding(true)} />
      </footer>
      {adding && <AddAgentSheet onClose={() => setAdding(false)} />}
    </>
  );
}
