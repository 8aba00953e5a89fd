import { useState } from "preact/hooks";
import type { Secret } from "../../api/types";
import { agentName } from "../../data/computer/current";
import { ActionButton } from "../../ui/ActionButton";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { Form } from "../../ui/Form";
import { IconButton } from "../../ui/IconButton";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { Sheet } from "../../ui/Sheet";
import { TextField } from "../../ui/TextField";
import { useFormAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { secretsApi } from "./api";
import { words } from "./i18n";

const usersOf = ({ agents, servers }: Secret) => [...agents.map(agentName), ...servers].join(", ");

type Step = { to: "add" } | { to: "change" | "remove"; secret: Secret };

export function SecretsSheet({ onClose }: { onClose(): void }) {
  const { data, error, reload } = useResource(() => secretsApi().list(), []);
  const [step, setStep] = useState<Step>();

  function backToList() {
    setStep(undefined);
    reload();
  }

  if (step?.to === "remove") return <RemoveSheet secret={step.secret} onClose={backToList} />;
  if (step) {
    const secret = step.to === "add" ? undefined : step.secret;
    return <ValueSheet secret={secret} others={data?.secrets ?? []} onClose={backToList} />;
  }
  return (
    <Sheet title={words.title} onClose={onClose}>
      <p class="muted">{words.lead}</p>
      {(!data || error) && <LoadingOrError error={error} onRetry={reload} />}
      {data?.secrets.length === 0 && <p>{words.none}</p>}
      {!!data?.secrets.length && (
        <ul class="rows">
          {data.secrets.map((secret) => (
            <SecretRow key={secret.name} secret={secret} onStep={setStep} />
          ))}
        </ul>
      )}
      <Button
        look="large"
        icon="plus"
        label={words.add}
        disabled={!data}
        onClick={() => setStep({ to: "add" })}
      />
    </Sheet>
  );
}

function SecretRow({ secret, onStep }: { secret: Secret; onStep(step: Step): void }) {
  const { name, location } = secret;
  const users = usersOf(secret);
  return (
    <li class="row static secret">
      <span class="row-text">
        <strong>{name}</strong>
        <span class="detail">{users ? words.usedBy(users) : words.unused}</span>
        {!location && <span class="detail failure">{words.unset}</span>}
      </span>
      <IconButton icon="edit" label={words.change(name)} onClick={() => onStep({ to: "change", secret })} />
      {location && (
        <IconButton
          icon="delete"
          label={words.remove(name)}
          onClick={() => onStep({ to: "remove", secret })}
        />
      )}
    </li>
  );
}

/** The value is held in memory only, until it is sent. */
function ValueSheet({ secret, others, onClose }: { secret?: Secret; others: Secret[]; onClose(): void }) {
  const [name, setName] = useState(secret?.name ?? "");
  const [value, setValue] = useState("");
  const { busy, run, failure } = useFormAction();
  const isTaken = !secret && others.some((other) => other.name === name && other.location);
  const users = secret && usersOf(secret);
  return (
    <Sheet title={secret ? words.change(name) : words.add} onClose={onClose}>
      <Form onSubmit={() => run(() => secretsApi().set(name, value).then(onClose))}>
        {!secret && (
          <TextField label={words.name} placeholder="github-token" code onText={(it) => setName(it.trim())} />
        )}
        {isTaken && <p class="detail failure">{words.exists}</p>}
        <TextField
          label={secret ? words.newValue : words.fields.value}
          rows={2}
          code
          onText={(it) => setValue(it.trim())}
        />
        {users && (
          <p class="detail">
            {words.usedBy(users)}. {words.changeDetail}
          </p>
        )}
        {failure}
        <Button
          type="submit"
          look="primary large"
          label={words.save}
          disabled={busy || isTaken || !name || !value}
        />
      </Form>
    </Sheet>
  );
}

function RemoveSheet({ secret, onClose }: { secret: Secret; onClose(): void }) {
  const users = usersOf(secret);
  return (
    <Sheet title={words.confirmRemove(secret.name)} onClose={onClose}>
      <p class="muted">{words.removeDetail}</p>
      {users && <Callout tone="waiting" title={words.stillUsed(users)} />}
      <ActionButton
        look="danger large"
        label={words.removeIt}
        action={() => secretsApi().remove(secret.name).then(onClose)}
      />
    </Sheet>
  );
}
