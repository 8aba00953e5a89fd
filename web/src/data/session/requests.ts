import type { Schemas, Session } from "../../api/types";
import { http, sessionPath, withQuery } from "../client";

export type Attachment = Schemas["Attachment"];
export type SlashCommand = Schemas["SlashCommand"];

const promptPath = (session: string, id: string) =>
  `${sessionPath(session)}/prompts/${encodeURIComponent(id)}`;

/** What only a session's own screen asks of the computer in view. */
export const requests = {
  editPrompt: (session: string, id: string, text: string) =>
    http.json("PATCH", promptPath(session, id), { text }),
  removePrompt: (session: string, id: string) => http.json("DELETE", promptPath(session, id)),
  reorder: (session: string, order: string[]) =>
    http.json("POST", `${sessionPath(session)}/queue`, { order }),

  upload: (session: string, file: File, signal: AbortSignal) =>
    http.upload<Attachment>(
      withQuery(`${sessionPath(session)}/attachments`, { name: file.name }),
      file,
      signal,
    ),
  attachment: (session: string, id: string) => http.blob(`${sessionPath(session)}/attachments/${id}`),

  commands: (session: string) =>
    http.json<{ commands: SlashCommand[] }>("GET", `${sessionPath(session)}/commands`),
  files: (session: string, q: string) =>
    http.json<{ files: string[] }>("GET", withQuery(`${sessionPath(session)}/files`, { q })),

  change: (session: string, change: { title?: string; archived?: boolean }) =>
    http.json<Session>("PATCH", sessionPath(session), change),
  export: (session: string) => http.blob(`${sessionPath(session)}/export`),
  handOver: (session: string, agent: string) =>
    http.slow<Session>("POST", `${sessionPath(session)}/handover`, { agent }),
};
