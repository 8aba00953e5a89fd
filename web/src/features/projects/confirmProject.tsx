import { render } from "preact";
import { useRef, useState } from "preact/hooks";
import type { FolderProject, ProjectChange } from "../../api/types";
import { route } from "../../data/route";
import { Button } from "../../ui/Button";
import { Sheet } from "../../ui/Sheet";
import { baseName } from "../../ui/text/path";
import { useFormAction } from "../../ui/useAction";
import { useTapGuard } from "../../ui/useTapGuard";
import { projectsApi } from "./api";
import { changeOf, draftOf, suggestedFor } from "./draft";
import { words } from "./i18n";
import { ProjectFields } from "./ProjectFields";

/**
 * Call this before making a worktree of `folder`. If the project has no settings yet, it offers the suggested ones in
 * a sheet, and saves the answer. Resolves to false if the user left without answering.
 */
export async function confirmProject(folder: string) {
  const api = projectsApi();
  const askedOn = route.peek();
  const found = await api.ofFolder(folder);
  // The screen that the user has gone to may be about another computer.
  if (route.peek() !== askedOn) return false;
  if (found.project || !suggestedFor(draftOf(null), found.suggested)) return true;

  const holder = document.body.appendChild(document.createElement("div"));
  const answered = await new Promise<boolean>((resolve) => {
    const leave = () => resolve(false);
    addEventListener("hashchange", leave, { once: true });
    const save = (change: ProjectChange) => api.change(change).then(() => resolve(true));
    render(<OfferSheet found={found} onAnswer={save} onClose={leave} />, holder);
  });
  render(null, holder);
  holder.remove();
  return answered;
}

type Props = { found: FolderProject; onAnswer(change: ProjectChange): Promise<void>; onClose(): void };

function OfferSheet({ found: { path, suggested }, onAnswer, onClose }: Props) {
  const [draft, setDraft] = useState(draftOf(suggested));
  const { busy, run, failure } = useFormAction();
  // These buttons appear where Start was, and a double tap must not agree to run anything.
  const buttons = useRef<HTMLDivElement>(null);
  const guarded = useTapGuard(buttons, "");
  return (
    <Sheet title={words.offer.title(baseName(path))} onClose={onClose}>
      <p class="muted">{words.suggested}</p>
      <ProjectFields draft={draft} onChange={setDraft} />
      {failure}
      <div ref={buttons} class="button-pair">
        <Button
          look="large"
          label={words.offer.decline}
          disabled={busy}
          {...guarded(() => run(() => onAnswer({ path })))}
        />
        <Button
          look="primary large"
          label={words.offer.accept}
          disabled={busy}
          {...guarded(() => run(() => onAnswer(changeOf(path, null, draft))))}
        />
      </div>
      <p class="detail centered">{words.offer.later}</p>
    </Sheet>
  );
}
