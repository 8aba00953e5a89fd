import { computers } from "../../data/computer/computers";
import { lazyPart } from "../../ui/lazy";

const Banner = lazyPart(async () => (await import("./Banner")).Banner);

/** There is seldom anything to announce, so the banner's code is fetched only then. */
export function Announcements() {
  const hasNews = computers.value.some(({ announcements }) => announcements.events.value.length);
  return <div aria-live="polite">{hasNews && <Banner />}</div>;
}
