"use client";

export function Buy() {
  return (
    <p>
      <button type="button">Buy now</button>
    </p>
  );
}
