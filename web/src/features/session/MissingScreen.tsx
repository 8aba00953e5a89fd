import { href } from "../../data/route";
import { LinkButton } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { Header } from "../header/Header";
import { Leftovers } from "../leftovers/Leftovers";

export function MissingScreen({ deleted }: { deleted?: boolean }) {
  return (
    <>
      <Header back={href.home}>{null}</Header>
      <ScrollingPage>
        <div class="empty">
          <h1 class="headline">{deleted ? t.session.deleted : t.session.missing}</h1>
          <LinkButton label={t.session.seeAll} href={href.home} />
        </div>
        <Leftovers />
      </ScrollingPage>
    </>
  );
}
