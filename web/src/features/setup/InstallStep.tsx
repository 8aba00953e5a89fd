import { pairingOffer } from "../../data/pairingOffer";
import { Button, TextButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { Icon, type IconName } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { installPrompt, isApple } from "./platform";

export function InstallStep({ onSkip }: { onSkip(): void }) {
  return (
    <div class="pair-step">
      <h1>{t.setup.install}</h1>
      <p class="muted">{t.setup.installLead}</p>
      <HowToInstall />
      {isApple && pairingOffer.value && <Callout tone="quiet" title={t.setup.codeKept} />}
      <TextButton label={t.setup.skipInstall} onClick={onSkip} />
    </div>
  );
}

export function HowToInstall() {
  const dialog = installPrompt.value;
  if (dialog) {
    const install = () => {
      // The browser's install prompt can be used only once.
      installPrompt.value = null;
      dialog.prompt();
    };
    return <Button look="primary large" label={t.setup.steps.install} onClick={install} />;
  }

  const { how } = t.setup;
  return (
    <ol class="rows">
      <Instruction icon={isApple ? "shareSheet" : "browserMenu"} text={isApple ? how.share : how.menu} />
      <Instruction icon="plus" text={how.add} />
      <Instruction icon="phone" text={how.open} />
    </ol>
  );
}

function Instruction({ icon, text }: { icon: IconName; text: string }) {
  return (
    <li class="row">
      <span class="tile">
        <Icon name={icon} />
      </span>
      {text}
    </li>
  );
}
