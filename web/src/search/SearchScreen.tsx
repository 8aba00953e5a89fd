import { session } from "../i18n/en/session";
import { href } from "../route";
import { Header } from "../ui/Header";

export function SearchScreen() {
  return (
    <Header back={href.home}>
      <h1 class="bar-title">{session.search.title}</h1>
    </Header>
  );
}
