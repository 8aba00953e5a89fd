import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { LeashSheet } from "../leash/LeashSheet";
import { WorktreeMoveSheet } from "../newSession/WorktreeMoveSheet";

/** The Leash sheet, from which a session with no worktree can be moved into one. */
export function SessionLeashSheet({ session, onClose }: { session: Session; onClose(): void }) {
  const [isMoving, setMoving] = useState(false);
  if (isMoving) return <WorktreeMoveSheet session={session} onClose={onClose} />;
  const onMove = session.worktree ? undefined : () => setMoving(true);
  return <LeashSheet session={session.id} onMove={onMove} onClose={onClose} />;
}
