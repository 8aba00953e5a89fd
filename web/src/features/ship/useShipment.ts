import { useEffect, useMemo, useState } from "preact/hooks";
import { ApiError } from "../../api/http";
import type { NewShipment, Session, Shipment, ShipPlan } from "../../api/types";
import { randomId } from "../../data/session/drafts";
import { errorMessage } from "../../ui/useAction";
import { shipApi } from "./api";

type Followed = {
  id: string;
  /** Unset if the shipment was begun elsewhere, or before the sheet opened. */
  request?: NewShipment;
  answer?: Shipment;
  /** `isLost` means that the daemon didn't answer, so the shipment may be running or done. */
  error?: { message: string; isLost: boolean };
};

/**
 * Follows one shipment: the latest that was begun here, or one that runs while the sheet is open. A shipment goes on
 * if the connection drops, so its outcome is also taken from the plan.
 */
export function useShipment(id: string, first: string | undefined, session?: Session, plan?: ShipPlan) {
  const [followed, setFollowed] = useState<Followed | undefined>(first ? { id: first } : undefined);
  const closing = useMemo(() => new AbortController(), []);
  useEffect(() => () => closing.abort(), []);

  const shipping = session?.shipping;
  useEffect(() => {
    if (shipping) setFollowed((it) => (it?.id === shipping.shipId ? it : { id: shipping.shipId }));
  }, [shipping?.shipId]);

  async function send(request: NewShipment, shipId = randomId()) {
    const settle = (end: Partial<Followed>) =>
      setFollowed((it) => (it?.id === shipId ? { ...it, ...end } : it));
    setFollowed({ id: shipId, request });
    try {
      settle({ answer: await shipApi().ship(id, { ...request, id: shipId }, closing.signal) });
    } catch (error) {
      settle({ error: { message: errorMessage(error), isLost: !(error instanceof ApiError) } });
    }
  }

  const request = followed?.request;
  const outcome =
    followed?.answer ?? (followed && plan?.last?.shipId === followed.id ? plan.last : undefined);
  const isUnderWay = shipping && (shipping.shipId !== followed?.id || !outcome);
  const error = outcome || isUnderWay ? undefined : followed?.error;
  return {
    request,
    outcome,
    /** The action that is being carried out. */
    running: isUnderWay ? shipping.action : outcome || error ? undefined : request?.action,
    error: error?.message,
    ship: (request: NewShipment) => send(request),
    /** Asks again under the same id, which can't ship twice. */
    resend: request && error?.isLost ? () => send(request, followed?.id) : undefined,
    forget: () => setFollowed(undefined),
  };
}
