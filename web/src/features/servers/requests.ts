import type { Candidate, NewServer, Schemas, ServerCheck } from "../../api/types";
import { http } from "../../data/client";

const serverPath = (name: string) => `/v1/mcp/servers/${encodeURIComponent(name)}`;

export const requests = {
  list: () => http.json<Schemas["McpServerList"]>("GET", "/v1/mcp/servers"),
  preview: (server: NewServer) => http.json<Candidate>("POST", "/v1/mcp/preview", server),
  add: (server: NewServer) => http.json<Candidate>("POST", "/v1/mcp/servers", server),
  import: (cwd: string | undefined, take: string[] = []) =>
    http.json<Schemas["Imported"]>("POST", "/v1/mcp/import", { cwd, take }),
  remove: (name: string) => http.json("DELETE", serverPath(name)),
  check: (name: string) => http.slow<ServerCheck>("POST", `${serverPath(name)}/check`),
  accept: (name: string, tool: string, fingerprint: string) =>
    http.json("POST", `${serverPath(name)}/accept`, { tool, fingerprint }),
  signIn: (name: string) => http.slow<Schemas["Login"]>("POST", `${serverPath(name)}/login`),
  outcome: (login: string, signal: AbortSignal) =>
    http.send("GET", `/v1/mcp/logins/${encodeURIComponent(login)}`, signal),
  signOut: (name: string) => http.json("DELETE", `${serverPath(name)}/login`),
};
