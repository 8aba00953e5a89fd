// The plugin in OpenCode's interface. It reports what is on the screen, submits prompts and calls OpenCode's API.

import { causeOf, connect } from "./link.js";

const SUBMIT_TIMEOUT_MS = 15_000;
const TYPING_PAUSE_MS = 1_500;

async function tui(api) {
  const shownSession = () =>
    api.route.current.name === "session" ? api.route.current.params.sessionID : null;
  const editor = () => api.renderer.currentFocusedEditor;
  /** The prompt of Longleash's that is in the editor. */
  let submitting;
  /** Whether a prompt typed at the desk is on its way to the server. Another would join its turn, and not wait for it. */
  let isSending = false;

  function obstacle() {
    if (!api.state.ready) return "starting";
    if (isSending) return "draft";
    // An approval, a question and a subagent's page all replace the prompt's editor.
    if (api.ui.dialog.open || editor()?.traits?.role !== "prompt") return "dialog";
    return editor().traits.status === "SHELL" || (editor().plainText && !submitting) ? "draft" : null;
  }

  let reported;
  function report() {
    const view = { sessionID: shownSession(), obstacle: obstacle() };
    if (JSON.stringify(view) !== reported) link?.notify("view", view);
    reported = JSON.stringify(view);
  }

  async function until(isDone) {
    const deadline = Date.now() + SUBMIT_TIMEOUT_MS;
    while (!isDone() && Date.now() < deadline) await new Promise((resolve) => setTimeout(resolve, 10));
  }

  /** Submits through the editor, as only that knows the chosen model and agent. Gives what stood in the way, if anything. */
  async function submit({ sessionID, text, files }) {
    if (sessionID && !shownSession() && !obstacle()) {
      // The user has gone to the home screen, but the prompt belongs to the conversation that they left.
      const home = editor();
      api.route.navigate("session", { sessionID });
      await until(() => api.ui.dialog.open || (editor() && editor() !== home));
    }
    if (obstacle() || shownSession() !== sessionID) return obstacle() ?? "dialog";
    const input = editor();
    const isSent = () => input.isDestroyed || !input.plainText;
    submitting = { files };
    try {
      input.insertText(text);
      api.keymap.dispatchCommand("prompt.submit");
      await until(() => isSent() || api.ui.dialog.open);
      if (isSent()) return null;
      input.clear();
      return "dialog";
    } finally {
      submitting = undefined;
    }
  }

  /** The calls that a rule of Longleash's asks about. The first is on the screen. */
  const confirmations = [];
  function showConfirmation() {
    const [first] = confirmations;
    if (!first) return;
    // An Enter that is meant for the draft would allow the call, so the dialog waits for a pause in the typing.
    const draft = editor()?.plainText;
    if (!first.isShown && draft && draft !== first.draft) {
      first.draft = draft;
      return void setTimeout(showConfirmation, TYPING_PAUSE_MS);
    }
    const onClose = () => {
      if (confirmations[0] !== first) return;
      confirmations.shift();
      link.notify("confirmed", { id: first.id, allowed: first.allowed === true });
      setTimeout(showConfirmation);
    };
    const props = {
      title: "Longleash: allow this?",
      message: first.summary,
      onConfirm: () => (first.allowed = true),
    };
    if (!first.isShown) api.ui.dialog.replace(() => api.ui.DialogConfirm(props), onClose);
    first.isShown = true;
  }

  const link = await connect("tui", {
    async submit(params) {
      const obstacle = await submit(params);
      // Longleash offers the prompt again at the next report that nothing is in the way.
      reported = undefined;
      if (obstacle) setTimeout(report, 1000);
      return obstacle;
    },
    async session({ sessionID }) {
      return (await api.client.session.get({ sessionID }, { throwOnError: true })).data;
    },
    async history({ sessionID }) {
      const { data } = await api.client.session.messages({ sessionID }, { throwOnError: true });
      for (const message of data) link.notify("past", message);
    },
    abort: (params) => api.client.session.abort(params),
    "permission.reply": (params) => api.client.permission.reply(params),
    "question.reply": (params) => api.client.question.reply(params),
    "question.reject": (params) => api.client.question.reject(params),
    confirm(confirmation) {
      confirmations.push(confirmation);
      showConfirmation();
    },
    withdraw({ requestID: id }) {
      const index = confirmations.findIndex((it) => it.id === id);
      if (index >= 0 && confirmations.splice(index, 1)[0].isShown) api.ui.dialog.clear();
      showConfirmation();
    },
  });
  if (!link) return;
  // An editor that the interface opens gets the user's own variables.
  for (const [name, value] of Object.entries(link.setup.variables)) {
    if (value === null) delete process.env[name];
    else process.env[name] = value;
  }
  // The editor has no way to attach a file, and no event says that the server has refused a prompt.
  const sessions = api.client.session;
  const arrived = () => {
    isSending = false;
    report();
  };
  api.event.on("message.updated", ({ properties }) => properties.info.role === "user" && arrived());
  for (const name of ["prompt", "command"]) {
    const send = sessions[name].bind(sessions);
    sessions[name] = (params, options) => {
      isSending = !submitting;
      const sending = send(
        { ...params, parts: [...(params.parts ?? []), ...(submitting?.files ?? [])] },
        options,
      );
      const refused = (error) =>
        error && link.notify("refused", { sessionID: params.sessionID, cause: causeOf(error) });
      sending.then((response) => refused(response?.error), refused).then(arrived);
      return sending;
    };
  }
  // Every change is drawn, so this needs no timer.
  api.renderer.setFrameCallback(async () => report());
  report();
}

export default { id: "longleash", tui };
