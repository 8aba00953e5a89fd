type Props = { label: string; names: [string, string]; second: boolean; onChoose(second: boolean): void };

/** A segmented control with two options. `second` says whether the second one is selected. */
export function Segments({ label, names, second, onChoose }: Props) {
  return (
    <fieldset class="segments" aria-label={label}>
      {[false, true].map((choice) => (
        <button type="button" aria-pressed={choice === second} onClick={() => onChoose(choice)}>
          {names[Number(choice)]}
        </button>
      ))}
    </fieldset>
  );
}
