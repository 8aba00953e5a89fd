import { Component } from "@angular/core";

@Component({ selector: "app-card", templateUrl: "./card.html" })
export class Card {
  sizes = ["Small", "Large"];
}
