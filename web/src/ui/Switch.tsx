type Props = {
  title: string;
  detail: string;
  checked: boolean;
  onChange(checked: boolean): void;
  class?: string;
};

export function Switch({ title, detail, checked, onChange, class: look = "row" }: Props) {
  return (
    <label class={look}>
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
          // The switch moves only when `checked` changes, because the browser may still refuse a permission.
          event.currentTarget.checked = checked;
          onChange(!checked);
        }}
      />
    </label>
  );
}
