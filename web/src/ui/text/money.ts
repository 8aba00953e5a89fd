import { language } from "../i18n";

export function money(amount: number, currency: string) {
  // `Intl` throws unless the currency is a three-letter code, and an agent may report a unit such as credits.
  if (!/^[a-z]{3}$/i.test(currency)) return `${amount.toLocaleString(language)} ${currency}`;
  return amount.toLocaleString(language, { style: "currency", currency });
}
