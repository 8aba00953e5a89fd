import { computed, signal } from "@preact/signals";
import { Http } from "../../api/http";
import { type Api, routes } from "../../api/routes";
import type { DaemonInfo, Event } from "../../api/types";
import type { Host } from "../host";
import { isOwn, namePairing, type Paired, pairings, removePairing } from "../pairings";
import { type Hrefs, hrefsOn } from "../route";
import { Announcer, isAnnouncement } from "./AnnouncementFeed";
import { Link } from "./Connection";
import { Overview } from "./Overview";

/** One paired daemon: the way to it, and what is known of it. */
export class Computer implements Host {
  readonly device: string;
  readonly address: string;
  readonly http: Http;
  readonly api: Api;
  readonly href: Hrefs;
  readonly link: Link<DaemonInfo>;
  readonly overview: Overview;
  readonly announcer: Announcer;

  /** Read anew at each connection. */
  readonly info = signal<DaemonInfo | null>(null);
  readonly lastEvent = signal<Event | null>(null);
  readonly online = computed(() => this.overview.fresh.value && !this.link.cutOff.value);
  readonly name = computed(() => {
    const nameOf = ({ name, address }: Paired) => name ?? new URL(address).host;
    const own = pairings.value.find(({ device }) => device === this.device) ?? this.paired;
    const namesakes = pairings.value.filter((other) => nameOf(other) === nameOf(own));
    const rank = namesakes.indexOf(own);
    return rank > 0 ? `${nameOf(own)} (${rank + 1})` : nameOf(own);
  });
  /** Its name, where there is another computer to tell it from. */
  readonly label = computed(() => (pairings.value.length > 1 ? this.name.value : undefined));

  constructor(readonly paired: Paired) {
    const { address, token, device } = paired;
    this.device = device;
    this.address = address;
    this.http = new Http(() => ({ address, token, onUnauthorized: () => removePairing(device) }));
    this.api = routes(this.http);
    this.href = hrefsOn(() => (isOwn(paired) ? undefined : device));
    this.link = new Link(this.http, {
      greet: (api) => api.daemon(),
      catchUp: (info) => this.catchUp(info),
      onEvent: (event) => this.receive(event),
    });
    this.overview = new Overview(device, this.link.api);
    this.announcer = new Announcer(device, this.link.api);
  }

  get cutOff() {
    return this.link.cutOff;
  }

  refreshApprovals = () => this.overview.refresh();

  agentName = (id: string) => this.overview.agents.value.find((agent) => agent.id === id)?.name ?? id;

  /** Connects, and gives the function that disconnects. */
  open() {
    this.overview.restore();
    return this.link.open();
  }

  private async catchUp(info: DaemonInfo) {
    const known = pairings.peek().find(({ device }) => device === this.device);
    if (known && known.name !== info.computer) namePairing(this.device, info.computer);
    this.info.value = info;
    await Promise.all([this.overview.refresh(), this.announcer.catchUp(info)]);
    return info.seq;
  }

  private async receive(event: Event) {
    if (event.type === "device_revoked" && event.deviceId === this.device) return removePairing(this.device);
    this.lastEvent.value = event;
    // These are many, and change no list.
    if (event.type === "tool_called") return;
    await Promise.all([this.overview.refresh(), isAnnouncement(event) && this.announcer.refresh()]);
  }
}
