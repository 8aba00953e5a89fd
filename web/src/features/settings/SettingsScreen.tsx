import { computers } from "../../data/computer/computers";
import { href } from "../../data/route";
import { LinkButton } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { Header } from "../header/Header";
import { HowToInstall } from "../setup/InstallStep";
import { installPrompt, isApple, shouldInstall } from "../setup/platform";
import { ComputerCard } from "./ComputerCard";
import { Notifications } from "./Notifications";

export function SettingsScreen() {
  // On iOS, notifications need the app installed, so that section already has the instructions.
  const installable = (shouldInstall.value && !isApple) || installPrompt.value;
  return (
    <>
      <Header back={href.home}>
        <h1 class="bar-title">{t.settings.title}</h1>
      </Header>
      <ScrollingPage>
        <Notifications />
        <section aria-label={t.computers.title}>
          <h2 class="group-title">{t.computers.title}</h2>
          <div class="stack">
            {computers.value.map((computer) => (
              <ComputerCard key={computer.device} computer={computer} />
            ))}
            <LinkButton icon="plus" label={t.addComputer.title} href={href.addComputer} />
          </div>
        </section>
        {installable && (
          <section>
            <h2 class="group-title">{t.setup.install}</h2>
            <div class="stack">
              <HowToInstall />
            </div>
          </section>
        )}
      </ScrollingPage>
    </>
  );
}
