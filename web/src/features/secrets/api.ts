import { host } from "../../data/host";

/** These routes are kept out of the app's list, so that the first load doesn't carry them. */
export const secretsApi = ({ http } = host()) => ({
  list: () => http.json("get", "/v1/secrets"),
  set: (name: string, value: string) =>
    http.json("put", "/v1/secrets/{name}", { path: { name }, body: { value }, slow: true }),
  remove: (name: string) => http.json("delete", "/v1/secrets/{name}", { path: { name }, slow: true }),
});
