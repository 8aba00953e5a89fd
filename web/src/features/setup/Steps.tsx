import { t } from "../../ui/i18n";

const STEPS = ["install", "pair", "notify"] as const;

export function Steps({ current }: { current: (typeof STEPS)[number] }) {
  return (
    <ol class="setup-steps" aria-label={t.setup.label}>
      {STEPS.map((step) => (
        <li key={step} aria-current={step === current ? "step" : undefined}>
          {t.setup.steps[step]}
        </li>
      ))}
    </ol>
  );
}
