import type { ReactNode } from "react";

type Props = {
  children: ReactNode;
};

export function Card({ children }: Props) {
  return (
    <article>
      <h2>
        <b>Jam</b>
      </h2>
      {children}
    </article>
  );
}
