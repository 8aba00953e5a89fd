import { untracked } from "@preact/signals";
import { Http } from "../api/http";
import { routes } from "../api/routes";
import { host } from "./host";

/** Requests to the computer whose screen is in view. */
export const api = routes(new Http(() => untracked(host).http.target()));
