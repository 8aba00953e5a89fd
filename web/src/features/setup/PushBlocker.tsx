import { t } from "../../ui/i18n";
import { Copyable } from "../../ui/text/Copyable";
import { permission, pushSupported } from "../push/preferences";
import { HowToInstall } from "./InstallStep";
import { isApple, shouldInstall, trusted } from "./platform";

/** What keeps this device from getting notifications, if anything does. */
export function obstacle() {
  if (!trusted.value) return "untrusted";
  if (isApple && shouldInstall.value) return "notInstalled";
  if (!pushSupported) return "unsupported";
  if (permission.value === "denied") return "denied";
}

export function Obstacle({ kind }: { kind: NonNullable<ReturnType<typeof obstacle>> }) {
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
