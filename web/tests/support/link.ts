import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** The network between a browser and a daemon, which a test can cut. WebDriver has no command for going offline. */
export class Link {
  url = "";

  private isCut = false;
  private sockets = new Set<Socket>();
  private server = createServer((browser) => {
    if (this.isCut) return browser.resetAndDestroy();
    const daemon = connect(Number(new URL(this.target).port), "127.0.0.1");
    this.forward(browser, daemon);
    this.forward(daemon, browser);
  });

  constructor(private target: string) {}

  async start() {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  cut() {
    this.isCut = true;
    for (const socket of this.sockets) socket.destroy();
  }

  mend() {
    this.isCut = false;
  }

  close() {
    this.cut();
    this.server.close();
  }

  private forward(from: Socket, to: Socket) {
    this.sockets.add(from);
    from.on("error", () => to.destroy()).on("close", () => this.sockets.delete(from));
    from.pipe(to);
  }
}
