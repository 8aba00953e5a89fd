import { useRef } from "preact/hooks";
import { api } from "../../data/client";
import { host } from "../../data/host";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { useAction } from "../../ui/useAction";
import { useSheet } from "../../ui/useSheet";
import { AdoptSheet, type Conversation } from "./AdoptSheet";
import { words } from "./i18n";

/** Says why a released session didn't wake, and offers the ways to go on. */
export function OpenElsewhereEntry({ session, code }: { session: string; code: string }) {
  const openness = code === "may_be_open" ? code : "open";
  const { busy, run } = useAction();
  const chosen = useRef<{ agent: string; own: Conversation }>(undefined);
  const sendHeld = () => api.continueQueue(session);
  const offer = useSheet(
    (close) =>
      chosen.current && (
        <AdoptSheet {...chosen.current} onAdopted={() => sendHeld().then(close)} onClose={close} />
      ),
  );

  async function choose() {
    const { agent, agentSession, cwd, title } = await api.session(session);
    // After a hand-over or a rewind, the session has left that conversation, and only its queue is still held.
    if (!agentSession) return sendHeld();
    chosen.current = { agent, own: { id: agentSession, cwd, title, session, openness } };
    offer();
  }

  return (
    <>
      <Callout tone="waiting" title={words.warnings[openness]}>
        {words.held}
      </Callout>
      {!host().panel && (
        <Button look="small" label={words.choose} disabled={busy} onClick={() => run(choose)} />
      )}
    </>
  );
}
