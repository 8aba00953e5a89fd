import { t } from "../../i18n";
import { isStorageForbidden } from "../../storage";
import { Copyable } from "../../text/Copyable";
import { Phrase } from "../../text/Phrase";
import { Callout } from "../../ui/Callout";
import { ScrollingPage } from "../../ui/ScrollingPage";

/** The page can take the keyboard at any time, so the code is only shown here, and typed elsewhere. */
export function KnockScreen({ code }: { code: string }) {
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
