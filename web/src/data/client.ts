import { untracked } from "@preact/signals";
import { Http } from "../api/http";
import { routes } from "../api/routes";
import { host } from "./host";

export { ApiError, isRefusal, sessionPath, withQuery } from "../api/http";

/** Requests to the computer whose screen is in view. */
export const http = new Http(() => untracked(host).http.target());
export const api = routes(http);
