import { untracked } from "@preact/signals";
import { host } from "../state/host";
import { Http } from "./http";
import { routes } from "./routes";

export { ApiError, isRefusal, sessionPath, withQuery } from "./http";

/** Requests to the computer whose screen is in view. */
export const http = new Http(() => untracked(host).http.target());
export const api = routes(http);
