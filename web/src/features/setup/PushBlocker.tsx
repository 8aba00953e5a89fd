import { t } from "../../ui/i18n";
import { Copyable } from "../../ui/text/Copyable";
import { permission, pushSupported } from "../push/preferences";
import { HowToInstall } from "./InstallStep";
import { isApple, isTrustedOrigin, shouldInstall } from "./platform";

/** Returns the reason why this device can't get notifications, or undefined if it can. */
export function pushBlocker() {
  if (!isTrustedOrigin.value) return "untrusted";
  if (isApple && shouldInstall.value) return "notInstalled";
  if (!pushSupported) return "unsupported";
  if (permission.value === "denied") return "denied";
}

export function PushBlocker({ kind }: { kind: NonNullable<ReturnType<typeof pushBlocker>> }) {
  const { title, detail } = t.setup.obstacles[kind];
  return (
    <>
      <div class="row-text">
        <strong>{title}</strong>
        <p class="detail">{detail}</p>
      </div>
      {kind === "untrusted" && <Copyable block text="longleash remote" />}
      {kind === "notInstalled" && <HowToInstall />}
    </>
  );
}
