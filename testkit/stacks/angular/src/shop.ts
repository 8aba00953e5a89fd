import { Component } from "@angular/core";
import { Card } from "./card";

@Component({
  selector: "app-shop",
  imports: [Card],
  template: `
    <main>
      <app-card>
        <i>In stock</i>
      </app-card>
    </main>
  `,
})
export class Shop {}
