import { computers } from "../../data/computer/computers";
import { href } from "../../data/route";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";

/** What the top bar holds, on a phone's Home and over a desktop's sidebar. */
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

/** Begins on a computer that can be reached. */
export const newSessionHref = () =>
  (computers.value.find(({ connection }) => !connection.disconnected.value)?.href ?? href).new;

export function NewSessionButton() {
  return (
    <a class="button primary large" href={newSessionHref()}>
      <Icon name="plus" />
      {t.newSession.title}
    </a>
  );
}
