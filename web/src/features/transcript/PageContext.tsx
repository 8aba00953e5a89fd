import { type Fields, fields, list, readable, text } from "../../api/untrustedJson";
import { Disclosure } from "../../ui/Disclosure";
import { Icon, type IconName } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { ScrollBox } from "../../ui/ScrollBox";
import { ExactText } from "../../ui/text/ExactText";
import { LongText } from "../../ui/text/LongText";

const PREVIEW_CHARS = 200;

/** One part of a page's context, such as a picked element. `data` is a context that holds only this part. */
type ContextPart = { key: string; icon: IconName; name: string; place?: string; data: Fields };

/** Shows the page context that the widget sent with a prompt, as an expandable line. */
export function PageContext({ context }: { context: unknown }) {
  const names = partsOf(context).map(({ name }) => name);
  const summary = (
    <>
      <Icon name="pick" />
      <span class="line-state">{t.widget.fromPage}</span>
      <span class="line-text">
        <ExactText text={names.join(" · ").slice(0, PREVIEW_CHARS)} />
      </span>
    </>
  );
  return <Disclosure summary={summary}>{() => <PageData value={context} />}</Disclosure>;
}

export function PageData({ value }: { value: unknown }) {
  return (
    <ScrollBox class="page-data">
      <pre class="code">
        <LongText text={readable(value)} exact />
      </pre>
    </ScrollBox>
  );
}

/** Splits a context into the parts that the app knows. A script may send any object, so the rest is ignored. */
export function partsOf(context: unknown): ContextPart[] {
  const { picked, route, errors, requests } = fields(context);
  const [errorCount, requestCount] = [list(errors).length, list(requests).length];
  const others: (ContextPart | false)[] = [
    text(route) !== "" && { key: "route", icon: "fetch", name: text(route), data: { route } },
    errorCount > 0 && { key: "errors", icon: "warning", name: t.widget.errors(errorCount), data: { errors } },
    requestCount > 0 && {
      key: "requests",
      icon: "failed",
      name: t.widget.requests(requestCount),
      data: { requests },
    },
  ];
  const picks = [picked ?? []].flat().map(fields).map(describePick);
  return [...picks, ...others.filter((part) => part !== false)];
}

function describePick(pick: Fields): ContextPart {
  const { fileName, lineNumber } = fields(pick.source);
  return {
    key: text(pick.selector) + text(pick.html),
    icon: "pick",
    name: text(pick.componentName) || `<${text(pick.tagName)}>`,
    place: [text(fileName), lineNumber].filter(Boolean).join(":"),
    data: { picked: [pick] },
  };
}
