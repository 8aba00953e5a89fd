import { computed, effect, signal } from "@preact/signals";
import { Http } from "../../api/http";
import { type Api, routes } from "../../api/routes";
import type { DaemonInfo, Event } from "../../api/types";
import type { Host } from "../host";
import { namePairing, type PairedComputer, pairings, removePairing, servesApp } from "../pairings";
import { addRevocation } from "../revocations";
import { type Hrefs, hrefsOn } from "../route";
import { forgetSettledAnswers } from "../unsentAnswers";
import { AnnouncementFeed, isAnnouncement } from "./AnnouncementFeed";
import { Connection } from "./Connection";
import { cachedUnder } from "./cache";
import { Overview } from "./Overview";

/** One paired daemon: its API, its event connection and the state that the app has read from it. */
export class Computer implements Host {
  readonly device: string;
  readonly address: string;
  readonly http: Http;
  readonly api: Api;
  readonly href: Hrefs;
  readonly connection: Connection<DaemonInfo>;
  readonly overview: Overview;
  readonly announcements: AnnouncementFeed;

  /** The daemon's description of itself. It is fetched again on every connection. */
  readonly info = signal<DaemonInfo | null>(null);
  readonly lastEvent = signal<Event | null>(null);
  readonly online = computed(() => this.overview.isLive.value && !this.connection.disconnected.value);
  readonly name = computed(() => {
    const nameOf = ({ name, address }: PairedComputer) => name ?? new URL(address).host;
    const own = pairings.value.find(({ device }) => device === this.device) ?? this.pairing;
    const namesakes = pairings.value.filter((other) => nameOf(other) === nameOf(own));
    const rank = namesakes.indexOf(own);
    return rank > 0 ? `${nameOf(own)} (${rank + 1})` : nameOf(own);
  });
  /** The name to show beside this computer's items. It is undefined when only one computer is paired. */
  readonly label = computed(() => (pairings.value.length > 1 ? this.name.value : undefined));

  constructor(readonly pairing: PairedComputer) {
    const { address, token, device } = pairing;
    this.device = device;
    this.address = address;
    this.http = new Http(() => ({ address, token, onUnauthorized: () => this.noteRevoked() }));
    this.api = routes(this.http);
    this.href = hrefsOn(() => (servesApp(pairing) ? undefined : device));
    this.connection = new Connection(this.http, {
      handshake: (api) => api.daemon(),
      catchUp: (info) => this.catchUp(info),
      onEvent: (event) => this.receive(event),
    });
    this.overview = new Overview(device, this.connection.api);
    this.announcements = new AnnouncementFeed(device, this.connection.api);
  }

  get disconnected() {
    return this.connection.disconnected;
  }

  refreshApprovals = () => this.overview.refresh();

  agentName = (id: string) => this.overview.agents.value.find((agent) => agent.id === id)?.name ?? id;

  /** Connects to the daemon. Returns a function that disconnects, for when the computer is unpaired. */
  open() {
    const { http, overview } = this;
    overview.restore();
    const stopForgetting = effect(() => {
      if (overview.isLive.value) forgetSettledAnswers(http, overview.approvals.value);
    });
    const disconnect = this.connection.open();
    return () => {
      disconnect();
      stopForgetting();
      forgetSettledAnswers(http, []);
    };
  }

  /** Unpairs the computer, and remembers why. Its sessions are noted, so that what was written in them is kept. */
  async noteRevoked() {
    const { address, device } = this;
    const opened = await cachedUnder(device, "session/");
    if (!pairings.peek().some((paired) => paired.device === device)) return;
    const listed = this.overview.sessions.peek()?.map(({ id }) => id) ?? [];
    addRevocation({
      address,
      device,
      name: this.name.peek(),
      sessions: [...new Set([...opened, ...listed])],
    });
    removePairing(device);
  }

  private async catchUp(info: DaemonInfo) {
    const known = pairings.peek().find(({ device }) => device === this.device);
    if (known && known.name !== info.computer) namePairing(this.device, info.computer);
    this.info.value = info;
    await Promise.all([this.overview.refresh(), this.announcements.catchUp(info)]);
    return info.seq;
  }

  private async receive(event: Event) {
    if (event.type === "device_revoked" && event.deviceId === this.device) return this.noteRevoked();
    this.lastEvent.value = event;
    // Tool calls are frequent and change none of the overview's lists, so they don't cause a refresh.
    if (event.type === "tool_called") return;
    await Promise.all([this.overview.refresh(), isAnnouncement(event) && this.announcements.refresh()]);
  }
}
