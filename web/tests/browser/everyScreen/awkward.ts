import { ask, edit, type Step, say, shell, text, update } from "../../support/script";

/** A word that is wider than any phone, with nowhere to break. */
export const long = (word: string) => word + "Wwmm".repeat(14);

export const FILE = `${long("folder")}/${long("file")}.ts`;
export const COMMAND = `${long("deploy")} --target=${long("target")}`;
export const CODE = `// A comment\nconst ${long("name")} = f("${long("value")}", 1);\n`;

const MARKDOWN = `# ${long("Heading")}

${long("Prose")}, \`${long("code")}\` and [${long("link")}](https://example.com/).

> ${long("Quote")}

- [x] ${long("Item")}

| ${long("Column")} | Other |
|---|---|
| 1 | 2 |

\`\`\`ts
${CODE}\`\`\`
`;

const choice = (name: string) => ({ value: name, name: long(name), description: long("About") });

/** One of each thing that an agent can show. */
export const EVERY_UPDATE: Step[] = [
  update("available_commands_update", {
    availableCommands: [{ name: long("review"), description: long("About"), input: { hint: long("hint") } }],
  }),
  update("config_option_update", {
    configOptions: [
      {
        id: "model",
        name: long("Model"),
        type: "select",
        currentValue: "a",
        options: ["a", "b"].map(choice),
      },
    ],
  }),
  update("usage_update", { used: 190_000, size: 200_000, cost: { amount: 1234.5, currency: "USD" } }),
  update("agent_thought_chunk", { content: text(long("Thought")) }),
  update("plan", {
    entries: ["completed", "in_progress", "pending"].map((status) => ({ content: long("Step"), status })),
  }),
  update("tool_call", {
    toolCallId: "run",
    status: "failed",
    ...shell(COMMAND),
    content: [{ type: "content", content: text(long("Output")) }],
  }),
  update("tool_call", { toolCallId: "edit", status: "completed", ...edit(FILE, "old\n", CODE) }),
  say(MARKDOWN),
];

const picks = [long("First"), long("Second")];
const properties = {
  one: { type: "string", title: long("One"), description: long("About"), enum: picks },
  some: { type: "array", title: "Some", items: { type: "string", enum: picks } },
  count: { type: "integer", title: "Count", minimum: 1, maximum: 5 },
  sure: { type: "boolean", title: long("Sure") },
  note: { type: "string", title: long("Note") },
  day: { type: "string", title: "Day", format: "date" },
};

export const QUESTION: Step = [
  "call",
  "elicitation/create",
  {
    mode: "form",
    message: long("Which"),
    requestedSchema: { type: "object", properties, required: ["one"] },
  },
];
export const ASK_TO_RUN = ask(shell(COMMAND));
export const ASK_TO_EDIT = ask(edit(`.git/${FILE}`, "old\n", CODE));
