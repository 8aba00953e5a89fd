import { useEffect, useState } from "react";

// React uses the first <p> again for the second, and goes on recording the place of the first.
export function Basket() {
  const [loaded, setLoaded] = useState(false);
  useEffect(() => setLoaded(true), []);

  if (!loaded) return <p>Loading</p>;
  return (
    <p>Two jars <a href="/">Pay</a></p>
  );
}
