import { untracked } from "@preact/signals";
import { Http } from "../api/http";
import { routes } from "../api/routes";
import { host } from "./host";

/** The API of the current host: the computer that the screen is about, or the daemon behind the widget's panel. */
export const api = routes(new Http(() => untracked(host).http.target()));
