import type { Http } from "../../api/http";
import type { Schemas, Session } from "../../api/types";
import { site } from "./storedSignal";

export type WidgetInfo = Schemas["WidgetInfo"];
export type Provider = WidgetInfo["providers"][number];
export type Knock = Schemas["Knock"];

type Grant = { token: string };

export const requests = (http: Http) => ({
  mint: () => http.json<Grant>("POST", `/v1/widget/sites/${encodeURIComponent(site)}/token`),
  knock: () => http.json<Knock>("POST", "/v1/widget/knock", { site }),
  /** Waits a while for the consent, and gives no token if it hasn't come. */
  claim: (secret: string) => http.slow<Partial<Grant> | undefined>("POST", "/v1/widget/claim", { secret }),
  info: () => http.json<WidgetInfo>("GET", "/v1/widget"),
  session: (clientSessionId: string, provider: Provider["id"], model?: string) =>
    http.slow<Session>("POST", "/v1/widget/session", { clientSessionId, provider, model }),
});
