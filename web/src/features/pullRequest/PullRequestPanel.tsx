import "./pullRequest.css";
import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { useResource } from "../../ui/useResource";
import { type Details, type PullRequest, pullRequestOf } from "./api";
import { Checks, Comments, ExternalLink } from "./Feedback";
import { Finish } from "./Finish";
import { Failure } from "./failure";
import { words } from "./i18n";
import { ICONS, standing } from "./standing";

/** A session's pull request, with its checks and comments. It asks GitHub again whenever the daemon sees a change. */
export function PullRequestPanel({ session }: { session: Session }) {
  const { id, pullRequest: logged } = session;
  const [error, setError] = useState<unknown>();
  const { data, reload } = useResource<Details | undefined>(async () => {
    setError(undefined);
    return pullRequestOf(id)
      .details()
      .catch((error) => void setError(error));
  }, [id, JSON.stringify(logged)]);
  const pull = data?.pullRequest ?? logged;
  if (!pull) return null;

  return (
    <div class="stack">
      <Summary pull={pull} />
      {error !== undefined && (
        <>
          <Failure error={error} />
          <Button label={t.retry} onClick={reload} />
        </>
      )}
      {!data && error === undefined && <p class="working">{words.asking}</p>}
      {data && pull.state === "open" && (
        <>
          {!data.sendable && (
            <Callout tone="quiet" title={words.leftBranch}>
              {words.leftBranchDetail}
            </Callout>
          )}
          <Checks session={id} details={data} />
          <Comments session={id} details={data} />
          {data.unshipped && (
            <Callout tone="waiting" title={words.unshipped}>
              {words.unshippedDetail}
            </Callout>
          )}
          <Finish session={id} details={data} onDone={reload} />
        </>
      )}
      {pull.state === "merged" && <p class="detail">{words.mergedDetail(pull.base)}</p>}
    </div>
  );
}

function Summary({ pull }: { pull: PullRequest }) {
  const { tone, text } = standing(pull);
  return (
    <div class="pull-summary">
      <strong>{pull.title}</strong>
      <p class="detail">
        {pull.branch} → {pull.base} · {pull.head.slice(0, 7)}
      </p>
      <p class={`pull-standing pull-${tone}`}>
        <Icon name={ICONS[tone]} />
        <strong>{text}</strong>
      </p>
      {pull.state === "open" && (
        <p class="detail">
          {words.counts(pull.checks)} · {words.review[pull.review]}
        </p>
      )}
      <ExternalLink url={pull.url} label={words.onGitHub} />
    </div>
  );
}
