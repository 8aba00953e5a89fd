import { href } from "../../data/route";
import { LinkButton } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { Header } from "../header/Header";

export function MissingScreen({ deleted }: { deleted?: boolean }) {
  return (
    <>
      <Header back={href.home}>{null}</Header>
      <main class="column empty">
        <h1 class="headline">{deleted ? t.session.deleted : t.session.missing}</h1>
        <LinkButton label={t.session.seeAll} href={href.home} />
      </main>
    </>
  );
}
