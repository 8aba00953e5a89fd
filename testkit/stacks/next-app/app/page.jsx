import Link from "next/link";
import { Buy } from "../components/Buy";
import { Card } from "../components/Card";

export default function Shop() {
  return (
    <main>
      <Card>
        <i>In stock</i>
      </Card>
      <Buy />
      <Link href="/">From a library</Link>
    </main>
  );
}
