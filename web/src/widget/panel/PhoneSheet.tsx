import encodeQR from "qr";
import { ownHref } from "../../data/route";
import { QrCode } from "../../features/devices/QrCode";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { Sheet } from "../../ui/Sheet";
import { Copyable } from "../../ui/text/Copyable";
import { useResource } from "../../ui/useResource";
import { readInfo } from "./chat";
import { words } from "./i18n";

export function PhoneSheet({ session, onClose }: { session: string; onClose(): void }) {
  const { data, error, reload } = useResource(readInfo, []);
  return (
    <Sheet title={words.phone.title} onClose={onClose}>
      {!data ? (
        <LoadingOrError error={error} onRetry={reload} />
      ) : data.phoneAddress ? (
        <Link link={`${data.phoneAddress}/${ownHref.session(session)}`} />
      ) : (
        <>
          <strong>{t.addPhone.unreachable}</strong>
          <p class="muted">{words.phone.setUp}</p>
          <Copyable text="longleash remote" block />
          <Copyable text="longleash pair" block />
        </>
      )}
    </Sheet>
  );
}

function Link({ link }: { link: string }) {
  const rows = encodeQR(link, "raw", { border: 1 }).map((row) => row.map(Number).join(""));
  return (
    <>
      <QrCode rows={rows} label={words.phone.qr} />
      <p class="muted centered">{words.phone.scan}</p>
      <Copyable text={link} block />
    </>
  );
}
