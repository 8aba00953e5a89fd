import { signal } from "@preact/signals";
import type { SearchHit } from "../../api/types";
import type { Computer } from "../../data/computer/Computer";
import { errorMessage } from "../../ui/useAction";

export type Hit = SearchHit & { computer: Computer };

/** One query on one computer. Each computer is searched separately, so that an offline one delays no other. */
export class Search {
  readonly hits = signal<Hit[]>([]);
  readonly state = signal<"searching" | "paused" | "ended" | "failed">("searching");
  error = "";

  private before?: number;
  private stopped = false;

  constructor(
    readonly computer: Computer,
    private query: string,
  ) {}

  /** Fetches pages until one has hits or none are left. The daemon limits a page by time, so one may be empty. */
  async loadMore() {
    const { computer } = this;
    this.state.value = "searching";
    try {
      while (!this.stopped && this.state.value === "searching") {
        const { hits, next } = await computer.api.search(this.query, this.before);
        this.hits.value = [...this.hits.value, ...hits.map((hit) => ({ ...hit, computer }))];
        this.before = next ?? undefined;
        this.state.value = next === null ? "ended" : hits.length ? "paused" : "searching";
      }
    } catch (error) {
      this.error = errorMessage(error);
      this.state.value = "failed";
    }
  }

  stop() {
    this.stopped = true;
  }
}
