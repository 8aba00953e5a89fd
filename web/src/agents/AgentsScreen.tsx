import { useEffect } from "preact/hooks";
import { ConfigError } from "../home/ConfigError";
import { t } from "../i18n";
import { href } from "../route";
import { offeredAgents, refreshQuietly } from "../state/overview";
import { Copyable } from "../text/Copyable";
import { Header } from "../ui/Header";
import { AgentNotes } from "./AgentNotes";
import { DoctorButton } from "./DoctorButton";

export function AgentsScreen() {
  useEffect(refreshQuietly, []);
  return (
    <>
      <Header back={href.home}>
        <h1 class="bar-title">{t.agents.title}</h1>
      </Header>
      <main class="scroller">
        <div class="column page">
          <ConfigError />
          <p class="muted">{t.agents.lead}</p>
          <ul class="rows">
            {offeredAgents.value.map((agent) => (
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
          <section>
            <h2 class="group-title">{t.welcome.ownAgent}</h2>
            <Copyable text="longleash agent add ID -- COMMAND" block />
          </section>
        </div>
      </main>
    </>
  );
}
