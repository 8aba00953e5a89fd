import { href } from "../../data/route";
import { type Load, lazy } from "../../ui/lazy";
import { Header } from "../header/Header";

/** Wraps a screen whose code is fetched when it is first opened. */
export const lazyScreen = <Props extends object>(load: Load<Props>) =>
  lazy(load, (pending) => (
    <>
      <Header back={href.home}>{null}</Header>
      <main class="column page">{pending}</main>
    </>
  ));
