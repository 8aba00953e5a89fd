type Props = { group: string; title: string; detail?: string; checked: boolean; onChoose(): void };

export function RadioRow({ group, title, detail, checked, onChoose }: Props) {
  return (
    <label class="row">
      <span class="row-text">
        <strong>{title}</strong>
        {detail && <span class="detail">{detail}</span>}
      </span>
      <input type="radio" name={group} checked={checked} onChange={onChoose} />
    </label>
  );
}
