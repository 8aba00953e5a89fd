import type { AddedAgent } from "../../api/types";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { ExactText } from "../../ui/text/ExactText";
import { type Fact, Facts } from "../../ui/text/Facts";

/** Shows what would run, word by word. */
export function AgentPreview({ agent, more = [] }: { agent: AddedAgent; more?: Fact[] }) {
  const { id, command, program, mode } = agent;
  const facts: Fact[] = [
    [t.addAgent.id, id],
    [t.addAgent.program, program],
    [t.addAgent.mode, mode],
    ...more,
  ];
  return (
    <>
      <strong>{t.addAgent.runs(command.length)}</strong>
      <ol class="code words">
        {command.map((word) => (
          <li>
            <ExactText text={word} />
          </li>
        ))}
      </ol>
      <Facts facts={facts} />
      {!program && (
        <Callout tone="danger" title={t.addAgent.notFound}>
          {t.addAgent.notFoundDetail}
        </Callout>
      )}
      <Callout tone="waiting" title={t.addAgent.warning} />
    </>
  );
}
