import { api } from "../../data/client";
import { agents } from "../../data/computer/current";
import { href } from "../../data/route";
import { newDraft } from "../../data/session/drafts";
import { Icon, type IconName } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { Copyable } from "../../ui/text/Copyable";
import { useAction } from "../../ui/useAction";
import { words } from "./i18n";

export function Welcome() {
  const { busy, run } = useAction();
  const demo = agents.value.find((agent) => agent.demo);

  async function startDemo(agent: string, folder: string) {
    const session = await api.createSession(agent, folder);
    await api.prompt(session.id, newDraft(words.welcome.demoPrompt), "queue");
    location.assign(href.session(session.id));
  }

  return (
    <>
      <div class="stack">
        <h1>{words.welcome.title}</h1>
        <p class="muted">{words.welcome.lead}</p>
      </div>
      <section>
        <h2 class="group-title">{words.welcome.terminal}</h2>
        <Copyable text="longleash claude" block />
        <p class="detail group-note">{words.welcome.terminalDetail}</p>
      </section>
      <div class="rows">
        {demo && (
          <button
            type="button"
            class="row"
            disabled={busy}
            onClick={() => run(() => startDemo(demo.id, demo.folder ?? ""))}
          >
            <FirstStep icon="execute" title={words.welcome.demo} detail={words.welcome.demoDetail} />
          </button>
        )}
        <a class="row" href={href.addPhone}>
          <FirstStep icon="phone" title={t.addPhone.title} detail={words.welcome.phoneDetail} />
        </a>
      </div>
      <section>
        <h2 class="group-title">{words.welcome.ownAgent}</h2>
        <pre class="code">longleash agent add ID -- COMMAND</pre>
      </section>
    </>
  );
}

function FirstStep({ icon, title, detail }: { icon: IconName; title: string; detail: string }) {
  return (
    <>
      <span class="tile">
        <Icon name={icon} />
      </span>
      <span class="row-text">
        <strong>{title}</strong>
        <span class="detail">{detail}</span>
      </span>
      <Icon name="forward" />
    </>
  );
}
