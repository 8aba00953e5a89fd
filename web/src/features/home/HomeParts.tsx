import { computers } from "../../data/computer/computers";
import { href } from "../../data/route";
import { LinkButton } from "../../ui/Button";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";

/** The contents of the top bar, on the home screen of a phone and in the sidebar of a wide screen. */
export function HomeBar() {
  return (
    <>
      <img class="mark" src="/icon.svg" alt="" width="28" height="28" />
      <p class="bar-title">
        <strong>Longleash</strong>
        <span class="detail one-line">{computers.value.map(({ name }) => name.value).join(" · ")}</span>
      </p>
      <a class="icon-button" href={href.search} aria-label={t.desktop.search}>
        <Icon name="search" />
      </a>
      <a class="icon-button" href={href.settings} aria-label={t.settings.title}>
        <Icon name="sliders" />
      </a>
    </>
  );
}

/** Links to the new-session screen of the first computer that is reachable. */
export const newSessionHref = () =>
  (computers.value.find(({ connection }) => !connection.disconnected.value)?.href ?? href).new;

export function NewSessionButton() {
  return <LinkButton look="primary large" icon="plus" label={t.newSession.title} href={newSessionHref()} />;
}
