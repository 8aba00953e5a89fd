type Props = { title: string; detail: string; checked: boolean; onChange(checked: boolean): void };

export function Switch({ title, detail, checked, onChange }: Props) {
  return (
    <label class="row">
      <span class="row-text">
        <strong>{title}</strong>
        <span class="detail">{detail}</span>
      </span>
      <input
        type="checkbox"
        role="switch"
        checked={checked}
        aria-checked={checked}
        onChange={(event) => {
          // It moves only once the change is made: the browser may yet refuse its permission.
          event.currentTarget.checked = checked;
          onChange(!checked);
        }}
      />
    </label>
  );
}
