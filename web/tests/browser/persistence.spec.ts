import { expect, test } from "../support/fixtures";

const BROWSERS = [
  {
    name: "Safari is asked at each start",
    userAgent: "Mozilla/5.0 (Macintosh) Version/18.0 Safari/604.1",
    asks: "2",
  },
  {
    name: "Firefox, which prompts, is asked once",
    userAgent: "Mozilla/5.0 Gecko/140.0 Firefox/140.0",
    asks: "1",
  },
];

for (const { name, userAgent, asks } of BROWSERS) {
  test.describe(() => {
    test.use({ userAgent });

    test(`once paired, the app asks for persistent storage: ${name}`, async ({ page, phone, daemon }) => {
      await page.addInitScript(() => {
        if (navigator.storage)
          navigator.storage.persist = async () => {
            sessionStorage.asks = Number(sessionStorage.asks ?? 0) + 1;
            return false;
          };
      });
      const asked = () => page.evaluate(() => sessionStorage.asks);
      await page.goto(daemon.url);
      await expect(page.getByRole("heading").first()).toBeVisible();
      expect(await asked()).toBeUndefined();

      await page.goto("about:blank");
      await phone.open();
      await expect.poll(asked).toBe("1");
      await page.reload();
      await expect(phone.link("Settings")).toBeVisible();
      expect(await asked()).toBe(asks);
    });
  });
}
