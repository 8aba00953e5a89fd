import { isStorageForbidden } from "../../data/storage";
import { Callout } from "../../ui/Callout";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { Copyable } from "../../ui/text/Copyable";
import { Phrase } from "../../ui/text/Phrase";
import { wasRevoked } from "./access";
import { words } from "./i18n";

/** Shows the code that authorizes the widget. It is typed elsewhere, because the page could capture keys here. */
export function ConsentScreen({ code }: { code: string }) {
  return (
    <ScrollingPage class="knock">
      {wasRevoked.value && (
        <Callout tone="waiting" title={words.knock.revoked} alert>
          {words.knock.draftKept}
        </Callout>
      )}
      <div class="stack centered">
        <h2 class="headline">{words.knock.title}</h2>
        <p class="muted">{words.knock.lead}</p>
      </div>
      <output class="short-code" aria-label={words.knock.code}>
        {code}
      </output>
      <ul class="rows">
        <li class="row">
          <p>
            <Phrase text={words.knock.inDev} values={{ command: "longleash dev" }} />
          </p>
        </li>
        <li class="row">
          <div class="row-text">
            {words.knock.byCommand}
            <Copyable text={`longleash widget allow ${code}`} block />
          </div>
        </li>
        <li class="row">{words.knock.inApp}</li>
      </ul>
      {isStorageForbidden() && (
        <Callout tone="waiting" title={words.knock.forgetful}>
          {words.knock.useLocalhost}
        </Callout>
      )}
    </ScrollingPage>
  );
}
