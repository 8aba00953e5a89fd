import { useEffect, useState } from "preact/hooks";
import { ApiError } from "../../api/http";
import type { Server } from "../../api/types";
import { api } from "../../data/client";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { DaemonMessage } from "../../ui/text/DaemonMessage";
import { Phrase } from "../../ui/text/Phrase";
import { errorMessage } from "../../ui/useAction";
import { useRequest } from "../../ui/useRequest";
import { words } from "./i18n";

/** The user opens the sign-in page by a link, because browsers block a window that is opened after a request. */
export function SignInSheet({ server: { name, signedIn }, onClose }: { server: Server; onClose(): void }) {
  const { data, error, retry } = useRequest(() => api.signIn(name));
  const [wasSignedIn] = useState(signedIn);
  useEffect(() => {
    if (signedIn && !wasSignedIn) onClose();
  }, [signedIn]);

  const [refusal, setRefusal] = useState<string>();
  useEffect(() => {
    if (!data) return setRefusal(undefined);
    const closed = new AbortController();
    // A phone may drop this request in the background. The server list, reloaded on return, then shows the result.
    api.awaitSignIn(data.id, closed.signal).then(onClose, (error) => {
      if (error instanceof ApiError) setRefusal(errorMessage(error));
    });
    return () => closed.abort();
  }, [data]);

  const page = data && webPage(data.url);
  const failure = error ?? (data && (page ? refusal : words.servers.notAPage));
  return (
    <Sheet title={words.servers.signInTo(name)} onClose={onClose}>
      {!data && !error && <p class="working">{words.servers.findingPage}</p>}
      {page && !failure && (
        <>
          <p class="muted">
            <Phrase text={words.servers.signInDetail} values={{ host: page.host }} />
          </p>
          <a class="button primary large" href={page.href} target="_blank" rel="noopener noreferrer">
            {words.servers.openPage}
            <Icon name="external" />
          </a>
        </>
      )}
      {failure && (
        <>
          <Callout tone="danger" title={words.servers.signInFailed} alert>
            <DaemonMessage text={failure} />
          </Callout>
          <Button look="large" label={t.retry} onClick={retry} />
        </>
      )}
    </Sheet>
  );
}

/** The MCP server chose this URL, so accept only HTTP and HTTPS, and never a scheme such as `javascript:`. */
const webPage = (url: string) => (/^https?:\/\//i.test(url) && URL.canParse(url) ? new URL(url) : undefined);
