import { computers, currentComputer } from "../../data/computer/computers";
import { t } from "../../ui/i18n";
import { RadioRow } from "../../ui/RadioRow";

export function ComputerPicker() {
  if (computers.value.length < 2) return null;
  return (
    <fieldset>
      <legend class="group-title">{t.computers.one}</legend>
      <div class="rows">
        {computers.value.map((computer) => (
          <RadioRow
            key={computer.device}
            group="computer"
            title={computer.name.value}
            detail={computer.connection.disconnected.value ? t.computers.offline : undefined}
            checked={computer === currentComputer.value}
            onChoose={() => location.replace(computer.href.new)}
          />
        ))}
      </div>
    </fieldset>
  );
}
