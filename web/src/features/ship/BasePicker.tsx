import type { ShipPlan } from "../../api/types";
import { words } from "./i18n";

export function BasePicker({ plan, onChoose }: { plan: ShipPlan; onChoose(base: string): void }) {
  const { base, baseGuessed, branches } = plan;
  return (
    <label class="field">
      {baseGuessed ? words.guessedBase : words.base}
      <select value={base ?? ""} onChange={({ currentTarget }) => onChoose(currentTarget.value)}>
        {[...new Set([base ?? "", ...branches])].map((name) => (
          <option key={name} value={name} disabled={!name}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}
