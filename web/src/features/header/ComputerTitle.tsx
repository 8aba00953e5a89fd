import { useComputer } from "../../data/computer/computers";

/** The title of a screen about one computer. It includes the computer's name if several are paired. */
export function ComputerTitle({ title, detail }: { title: string; detail?: string }) {
  const line = [useComputer().label.value, detail].filter(Boolean).join(" · ");
  return (
    <div class="bar-title">
      <h1>{title}</h1>
      {line && <p class="detail one-line">{line}</p>}
    </div>
  );
}
