import { href } from "../route";
import { Header } from "./Header";
import { type Load, lazy } from "./lazy";

/** A screen whose code is fetched when it is first opened. */
export const lazyScreen = <Props extends object>(load: Load<Props>) =>
  lazy(load, (pending) => (
    <>
      <Header back={href.home}>{null}</Header>
      <main class="column page">{pending}</main>
    </>
  ));
