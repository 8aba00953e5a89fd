import { Label } from "@radix-ui/react-label";
import { Basket } from "./Basket";
import { Card } from "./Card";

export function Shop() {
  return (
    <main>
      <Card>
        <i>In stock</i>
      </Card>
      <Basket />
      <Label>From a library</Label>
      <div dangerouslySetInnerHTML={{ __html: "<em>From a database</em>" }} />
    </main>
  );
}
