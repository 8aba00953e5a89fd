import { expect } from "../support/fixtures";
import { Conversation } from "./conversation";
import { CLAUDE_PRESETS } from "./kit";
import { test } from "./realAgent";

for (const [preset, installed] of CLAUDE_PRESETS) {
  test.describe(preset, () => {
    test.use({ installed });

    test("warns of a key that changes who is billed, and says so when signed out", async ({ daemon }) => {
      expect((await daemon.doctor(preset)).checks).toContainEqual(
        expect.objectContaining({ status: "warn", detail: expect.stringContaining("ANTHROPIC_API_KEY") }),
      );

      await daemon.startAgainWithout("ANTHROPIC_API_KEY");
      expect(await daemon.doctor(preset)).toMatchObject({ ok: false, auth: "signed_out" });
      const session = await Conversation.open(daemon, preset);
      await daemon.prompt(session.id, "Hello.");
      await expect
        .poll(() => daemon.events(session.id))
        .toContainEqual(expect.objectContaining({ type: "notice", code: "auth_required" }));
    });
  });
}
