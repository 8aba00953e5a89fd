import { expect, test } from "@playwright/test";

test("the tests' browser disables every feature that Playwright does", async ({ browser }) => {
  const session = await browser.newBrowserCDPSession();
  const { commandLine } = await session.send("SystemInfo.getInfo");
  const lists = [...commandLine.matchAll(/--disable-features=(\S+)/g)].map(([, list]) =>
    `${list}`.split(","),
  );
  const [playwrights = [], ours] = lists;
  expect(ours, "Update the list in support/chromium.ts").toEqual(expect.arrayContaining(playwrights));
});
