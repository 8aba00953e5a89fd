import { useState } from "preact/hooks";
import { ApiError, isApiError } from "../../api/http";
import type { AgentSession } from "../../api/types";
import { href } from "../../data/route";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { navigate } from "../../ui/navigation";
import { Sheet } from "../../ui/Sheet";
import { useFormAction } from "../../ui/useAction";
import { adoptionApi } from "./api";
import { words } from "./i18n";

const TITLE_CHARS = 120;

export type Conversation = Pick<AgentSession, "id" | "cwd" | "title" | "session" | "openness">;

export const titleOf = (own: Conversation) => own.title?.slice(0, TITLE_CHARS) || t.session.untitled;

/** Gives the id of the session that has the conversation now, or else how it was found to be open. */
export async function adopt(agent: string, own: Conversation, closed: boolean) {
  try {
    return { session: (await adoptionApi().adopt({ agent, cwd: own.cwd, adopt: own.id, closed })).id };
  } catch (error) {
    if (isApiError(error, "open_elsewhere")) return { openness: "open" as const };
    if (isApiError(error, "may_be_open")) return { openness: "may_be_open" as const };
    // Its agent is running here, so there is nothing to bring in.
    if (isApiError(error, "conflict") && own.session) return { session: own.session };
    throw error;
  }
}

type Props = { agent: string; own: Conversation; onAdopted(session: string): unknown; onClose(): void };

/** Continues a conversation here, or forks it if another program may have it. */
export function AdoptSheet({ agent, own, onAdopted, onClose }: Props) {
  const [openness, setOpenness] = useState(own.openness);
  const { busy, run, failure } = useFormAction();
  const isSeen = openness === "open" || openness === "may_be_open";

  async function goOn() {
    const outcome = await adopt(agent, own, openness === "may_be_open" || openness === "unknown");
    if (outcome.session !== undefined) return onAdopted(outcome.session);
    if (outcome.openness === openness) throw new ApiError("open_elsewhere", words.stillOpen);
    setOpenness(outcome.openness);
  }

  async function fork() {
    const session = await adoptionApi().adopt({ agent, cwd: own.cwd, adopt: own.id, fork: true });
    navigate(href.session(session.id), { replace: true });
  }

  const button = (label: string, isMain: boolean, action: () => Promise<unknown>) => (
    <Button
      look={isMain ? "primary large" : "large"}
      label={label}
      disabled={busy}
      onClick={() => run(action)}
    />
  );
  return (
    <Sheet title={titleOf(own)} onClose={onClose}>
      <p class="path muted">{own.cwd}</p>
      {openness !== "closed" && (
        <>
          <Callout tone="waiting" title={words.warnings[openness]} alert={openness !== own.openness}>
            {words.reasons[openness]}
          </Callout>
          {button(words.fork, isSeen, fork)}
          <p class="detail centered">{words.forkDetail}</p>
        </>
      )}
      {failure}
      {button(words.confirm[openness], !isSeen, goOn)}
      {own.session && <p class="detail centered">{words.bringsIn}</p>}
    </Sheet>
  );
}
