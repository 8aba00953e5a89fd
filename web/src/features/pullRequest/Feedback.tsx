import { useState } from "preact/hooks";
import { ApiError, isApiError } from "../../api/http";
import { Button } from "../../ui/Button";
import { Disclosure } from "../../ui/Disclosure";
import { Icon } from "../../ui/Icon";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { ScrollBox } from "../../ui/ScrollBox";
import { ExactText } from "../../ui/text/ExactText";
import { useResource } from "../../ui/useResource";
import { type Check, type Details, pullRequestOf } from "./api";
import { useGitHubAction } from "./failure";
import { words } from "./i18n";
import { ICONS } from "./standing";

type Props = { session: string; details: Details };

/** The checks that have failed or still run. The others are folded away, as a project may have dozens. */
export function Checks({ session, details }: Props) {
  const { checks, pullRequest } = details;
  const isSettled = ({ state }: Check) => state === "passed" || state === "skipped";
  const [settled, others] = [checks.filter(isSettled), checks.filter((check) => !isSettled(check))];
  const row = (check: Check) => (
    <li key={check.id} class="pull-item">
      <p class={`pull-standing pull-${check.state}`}>
        <Icon name={ICONS[check.state]} />
        <span class="pull-name">{check.name}</span>
        <span class="detail">{words.result[check.state]}</span>
      </p>
      {check.state === "failed" && (
        <>
          {check.summary && <p class="detail">{check.summary}</p>}
          {check.job !== null && (
            <Disclosure summary={<span class="line-text">{words.log}</span>}>
              {() => <Log session={session} check={check.id} />}
            </Disclosure>
          )}
          <Send
            {...{ session, details, id: check.id, url: check.url }}
            request={words.fixCheck(pullRequest.number)}
          />
        </>
      )}
    </li>
  );
  if (!checks.length) return null;
  return (
    <section aria-label={words.checks}>
      <ul class="rows">{others.map(row)}</ul>
      {settled.length > 0 && (
        <Disclosure summary={<span class="line-text">{words.settled(settled.length)}</span>}>
          {() => <ul class="rows">{settled.map(row)}</ul>}
        </Disclosure>
      )}
    </section>
  );
}

function explain(error: unknown): never {
  throw isApiError(error, "gh_failed") ? new ApiError("gh_failed", words.noLog) : error;
}

function Log({ session, check }: { session: string; check: string }) {
  const { data, error, reload } = useResource(
    () => pullRequestOf(session).log(check).catch(explain),
    [check],
  );
  if (!data) return <LoadingOrError error={error} onRetry={reload} />;
  return (
    <ScrollBox class="code pull-log">
      <span>{data.text}</span>
    </ScrollBox>
  );
}

/** A comment is shown as its source, since rendered Markdown could hide words that the agent would read. */
export function Comments({ session, details }: Props) {
  const { comments, pullRequest } = details;
  if (!comments.length) return null;
  return (
    <section aria-label={words.comments}>
      <h3 class="group-title">{words.comments}</h3>
      <ul class="rows">
        {comments.map(({ id, url, path, line, outdated, posts }) => (
          <li key={id} class="pull-item">
            {path && (
              <p class="detail">
                <code>{line ? `${path}:${line}` : path}</code>
                {outdated && ` · ${words.outdated}`}
              </p>
            )}
            {posts.map(({ author, role, text }) => (
              <div>
                <p>
                  <strong>{author}</strong> <span class={`detail pull-${role}`}>{words.role[role]}</span>
                </p>
                <p class="pull-text">
                  <ExactText text={text.replaceAll("\r\n", "\n")} />
                </p>
              </div>
            ))}
            <Send {...{ session, details, id, url }} request={words.addressComment(pullRequest.number)} />
          </li>
        ))}
      </ul>
    </section>
  );
}

type SendProps = Props & { id: string; url: string | null; request: string };

function Send({ session, details: { sent, sendable }, id, url, request }: SendProps) {
  const [justSent, setJustSent] = useState(false);
  const { busy, run, failure } = useGitHubAction();
  async function send() {
    await pullRequestOf(session).send({ id, text: request, again: sent.includes(id) });
    setJustSent(true);
  }
  return (
    <>
      {failure}
      <div class="row-line">
        <Button
          look="small"
          icon={justSent ? "check" : undefined}
          label={justSent ? words.sent : sent.includes(id) ? words.sendAgain : words.send}
          disabled={busy || justSent || !sendable}
          onClick={() => run(send)}
        />
        {url && <ExternalLink url={url} label={words.details} />}
      </div>
    </>
  );
}

export function ExternalLink({ url, label }: { url: string; label: string }) {
  return (
    <a class="text-button pull-link" href={url} title={url} target="_blank" rel="noopener noreferrer">
      {label}
      <Icon name="external" />
    </a>
  );
}
