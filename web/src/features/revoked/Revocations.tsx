import { revocations } from "../../data/revocations";
import { lazyPart } from "../../ui/lazy";

const RevokedCard = lazyPart(async () => (await import("./RevokedCard")).RevokedCard);

/** Says which computers have revoked this device. */
export function Revocations() {
  return (
    <>
      {revocations.value.map((revocation) => (
        <RevokedCard key={revocation.device} revocation={revocation} />
      ))}
    </>
  );
}
