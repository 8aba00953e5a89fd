export function Card({ children }) {
  return (
    <article>
      <h2>
        <b>Jam</b>
      </h2>
      {children}
    </article>
  );
}
