import { isStorageForbidden } from "../../data/storage";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { Copyable } from "../../ui/text/Copyable";
import { Phrase } from "../../ui/text/Phrase";

/** Shows the code that authorizes the widget. It is typed elsewhere, because the page could capture keys here. */
export function ConsentScreen({ code }: { code: string }) {
  const words = t.widget.knock;
  return (
    <ScrollingPage class="knock">
      <div class="stack centered">
        <h2 class="headline">{words.title}</h2>
        <p class="muted">{words.lead}</p>
      </div>
      <output class="short-code" aria-label={words.code}>
        {code}
      </output>
      <ul class="rows">
        <li class="row">
          <p>
            <Phrase text={words.inDev} values={{ command: "longleash dev" }} />
          </p>
        </li>
        <li class="row">
          <div class="row-text">
            {words.byCommand}
            <Copyable text={`longleash widget allow ${code}`} block />
          </div>
        </li>
        <li class="row">{words.inApp}</li>
      </ul>
      {isStorageForbidden() && (
        <Callout tone="waiting" title={words.forgetful}>
          {words.useLocalhost}
        </Callout>
      )}
    </ScrollingPage>
  );
}
