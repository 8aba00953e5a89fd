import { expect } from "../support/fixtures";
import { pretendObstacle, test } from "../support/terminal";

test.use({ permissions: ["clipboard-read", "clipboard-write"] });

test("a new user is told of `longleash claude`, and its session then appears, marked", async ({
  phone,
  terminal,
}) => {
  await phone.open();
  await phone.button(/^Copy.*longleash claude$/).tap();
  await expect.poll(() => phone.clipboard()).toBe("longleash claude");

  await terminal.open();
  await phone.link(/Open in a terminal/).tap();
  await phone.button("Open in a terminal").tap();
  await expect(phone.sheet).toContainText("the model and the mode are changed in the terminal");
  await expect(phone.sheet).not.toContainText("Continue in the terminal");
});

test("a prompt says why it waits, and goes once the terminal is closed for it", async ({
  page,
  phone,
  daemon,
  terminal,
}) => {
  const session = await terminal.open();
  await phone.open(`/sessions/${session}`);
  await phone.send("Hello");
  await expect(phone.queue.getByRole("status")).toContainText("The terminal is still starting");

  await pretendObstacle(page, session, "draft");
  await expect(phone.queue.getByRole("status")).toContainText("half typed in the terminal");
  await phone.button("Close the terminal and send").tap();
  await expect(phone.sheet).toContainText("What is half typed there will be lost");
  await phone.button("Close").tap();
  expect(await daemon.get(`/sessions/${session}`)).toMatchObject({
    terminal: {},
    queue: [{ text: "Hello" }],
  });

  await phone.button("Close the terminal and send").tap();
  await phone.button("Discard the draft and send").tap();
  await expect(phone.messages).toHaveCount(1);
  await expect(phone.queue).toHaveCount(0);
  await expect(phone.button("Open in a terminal")).toHaveCount(0);
  await expect.poll(terminal.isOpen).toBe(false);
});

test("the copied command opens a session in a terminal, and what would close that says so", async ({
  phone,
  project,
  terminal,
}) => {
  project.init({ "a.txt": "" });
  const session = await phone.openSession("Hello", "claude-sdk");
  await expect(phone.status).toHaveText("Idle");
  await phone.button("Session settings").tap();
  await expect(phone.sheet.getByLabel("Mode", { exact: true })).toBeVisible();
  await phone.button(/^Copy/).tap();
  await expect.poll(() => phone.clipboard()).toMatch(/^longleash claude --session \w+$/);
  expect(await terminal.open(...(await phone.clipboard()).split(" ").slice(2))).toBe(session);
  await expect(phone.button("Close the terminal")).toBeVisible();
  await expect(phone.sheet.getByRole("combobox")).toHaveCount(0);

  for (const action of [/^Hand over/, /folder/, /worktree/, /^Delete/]) {
    await phone.sheet.getByRole("button", { name: action }).tap();
    await expect(phone.sheet).toContainText("This closes the agent's terminal");
    await phone.button("Close").tap();
    await phone.button("Session settings").tap();
  }
  await phone.button("Close the terminal").tap();
  await expect(phone.status).toHaveText("Asleep");
  await expect.poll(terminal.isOpen).toBe(false);

  await phone.button("Session settings").tap();
  await phone.sheet.getByRole("button", { name: /^Hand over/ }).tap();
  await expect(phone.heading("Hand over")).toBeVisible();
  await expect(phone.sheet).not.toContainText("terminal");
});
