import { expect, html, test } from "../../support/widget";

const STRICT =
  "default-src 'none'; img-src 'self'; base-uri 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const PAGES: Record<string, { headers?: Record<string, string>; head?: string }> = {
  "a policy with a nonce": { headers: { "Content-Security-Policy": `${STRICT}; script-src 'nonce-c2hvcA'` } },
  "a policy with strict-dynamic": {
    headers: { "Content-Security-Policy": `${STRICT}; script-src 'nonce-c2hvcA' 'strict-dynamic'` },
  },
  "a policy in a meta tag": {
    head: `<meta http-equiv="Content-Security-Policy" content="${STRICT}; script-src 'self'">`,
  },
  "cross-origin isolation": {
    headers: { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" },
  },
};

for (const [name, { headers, head = "" }] of Object.entries(PAGES)) {
  test(`the widget works under ${name}, which stays in force`, async ({
    page,
    widget,
    devServer,
    devProxy,
  }) => {
    const app = `<script nonce="c2hvcA" src="/app.js"></script><script>window.inlineRan = true</script>`;
    devServer.serve("/", html(`<h1>Shop</h1>${app}`, head), headers);
    devServer.serve("/app.js", "window.appRan = true");
    await page.addInitScript(() => {
      const blocked: string[] = [];
      Object.assign(window, { blocked });
      addEventListener("securitypolicyviolation", (event) =>
        blocked.push(`${event.effectiveDirective} ${event.blockedURI}`),
      );
    });
    await page.goto((await devProxy(devServer.url)).url);

    await expect(widget.launcher).toHaveCSS("width", "44px");
    await widget.open();
    await widget.pick(page.getByRole("heading"));
    await expect(widget.button(/^Remove .*h1/)).toBeVisible();

    const isolated = name === "cross-origin isolation";
    expect(
      await page.evaluate("({ appRan, inlineRan: !!window.inlineRan, blocked, crossOriginIsolated })"),
    ).toEqual({
      appRan: true,
      inlineRan: isolated,
      blocked: isolated ? [] : ["script-src-elem inline"],
      crossOriginIsolated: isolated,
    });
  });
}
