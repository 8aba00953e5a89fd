import type { ComponentChildren } from "preact";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { RadioRow } from "../../ui/RadioRow";
import { Sheet } from "../../ui/Sheet";
import { DaemonMessage } from "../../ui/text/DaemonMessage";
import { useResource } from "../../ui/useResource";
import { info, readInfo, session } from "./chat";
import { words } from "./i18n";
import { models, PERMISSION_MODES, permissionMode, provider } from "./settings";

export function PanelSettings({ onClose }: { onClose(): void }) {
  // Fetch the providers again, because one may have been installed since the panel loaded.
  useResource(readInfo, []);
  const providers = info.value?.providers ?? [];
  const chosen = providers.find(({ id }) => id === provider.value);
  return (
    <Sheet title={t.settings.title} onClose={onClose}>
      <Choices title={words.provider}>
        {providers.map(({ id, name, problem }) => (
          <RadioRow
            key={id}
            group="provider"
            title={`${id.toUpperCase()} · ${name}`}
            detail={problem ? words.cannotStart : words.providers[id]}
            checked={id === provider.value}
            onChoose={() => {
              provider.value = id;
            }}
          />
        ))}
      </Choices>
      {chosen?.problem && (
        <Callout tone="danger" title={t.notices.start_failed} alert>
          <DaemonMessage text={chosen.problem} wording={chosen.problemWording} />
        </Callout>
      )}
      <Model agent={chosen?.agent} />
      <Choices title={words.permissionMode}>
        {PERMISSION_MODES.map((mode) => (
          <RadioRow
            key={mode}
            group="permission-mode"
            title={words.modes[mode].name}
            detail={words.modes[mode].effect}
            checked={mode === permissionMode.value}
            onChoose={() => {
              permissionMode.value = mode;
            }}
          />
        ))}
      </Choices>
      <p class="detail centered">{words.fromNextPrompt}</p>
    </Sheet>
  );
}

function Choices({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div role="radiogroup" aria-label={title}>
      <p class="group-title">{title}</p>
      <div class="rows">{children}</div>
    </div>
  );
}

/** The model picker. The list of models is known only while that agent is running. */
function Model({ agent }: { agent?: string }) {
  const current = session.value?.agent === agent ? session.value : null;
  const option = current?.options.find(({ category }) => category === "model");
  const choices = option?.choices ?? [];
  const remembered = models.value[provider.value];
  // Keep showing a saved model that the agent no longer lists, so that the user can see it and change it.
  const unlisted = remembered !== undefined && !choices.some(({ value }) => value === remembered);
  return (
    <div>
      <label class="group-title" for="model">
        {words.model}
      </label>
      <select
        id="model"
        value={remembered ?? option?.value ?? ""}
        disabled={!option && !unlisted}
        onChange={({ currentTarget: { value } }) => {
          models.value = { ...models.value, [provider.value]: value || undefined };
        }}
      >
        {!option && <option value="">{words.ownModel}</option>}
        {unlisted && <option value={remembered}>{remembered}</option>}
        {choices.map(({ value, name }) => (
          <option key={value} value={value}>
            {name}
          </option>
        ))}
      </select>
    </div>
  );
}
