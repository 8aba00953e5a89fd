import type { FenceReport } from "../../api/types";
import { Disclosure } from "../../ui/Disclosure";
import { Icon, type IconName } from "../../ui/Icon";
import { lookUp } from "../../ui/i18n";
import { ExactText } from "../../ui/text/ExactText";
import { words } from "./i18n";
import "./leash.css";

/** What a fence allows. Each part is a sentence, which opens to the exact paths, hosts or ports. */
export function Allowed({ fence: { read, write, model, hosts, opened } }: { fence: FenceReport }) {
  const { allowed } = words;
  const reached = [...model, ...hosts].map((host) => lookUp(allowed.hostGroups, host) ?? host);
  return (
    <section class="allowed" aria-label={allowed.title}>
      <h3 class="group-title">{allowed.title}</h3>
      <Part icon="edit" {...allowed.write} all={write} more={opened.write} />
      <Part icon="read" {...allowed.read} all={read} more={opened.read} />
      <Part
        icon="fetch"
        name={allowed.network.name}
        detail={hosts.includes("*") ? allowed.network.anyHost : allowed.network.detail}
        all={reached}
        more={[]}
      />
      <Part icon="plug" {...allowed.ports} all={[]} more={opened.ports.map(String)} />
    </section>
  );
}

type Props = {
  icon: IconName;
  name: string;
  detail: string;
  all: string[];
  /** What the project's settings add, which is always in sight. */
  more: string[];
};

function Part({ icon, name, detail, all, more }: Props) {
  const distinct = [...new Set(all)];
  return (
    <div class="allowed-part">
      <Icon name={icon} />
      <div>
        <strong>{name}</strong>
        <p class="detail">{detail}</p>
        {more.length > 0 && (
          <>
            <p class="detail caution">{words.allowed.byProject}</p>
            <List values={more} />
          </>
        )}
        {distinct.length > 0 && (
          <Disclosure summary={<span class="line-text">{words.allowed.list(distinct.length)}</span>}>
            {() => <List values={distinct} />}
          </Disclosure>
        )}
      </div>
    </div>
  );
}

function List({ values }: { values: string[] }) {
  return (
    <ul class="path">
      {values.map((value) => (
        <li key={value}>
          <ExactText text={value} />
        </li>
      ))}
    </ul>
  );
}
