import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { expect } from "@playwright/test";
import type { Daemon } from "../support/daemon";
import type { Phone } from "../support/phone";
import { ask, counted, script, shell } from "../support/script";
import { test } from "./fixtures";
import { type Network, PUBLIC } from "./network";
import { Balancer, DOMAIN, INVITATION, relayHome, startCapture, startRelay } from "./server";

// They mostly wait.
test.describe.configure({ mode: "parallel" });

/** Asks only the routing tables, and sends nothing. */
async function expectIsolation({ hosts, phone, addresses }: Network) {
  await expect(phone.run(`ip route get ${addresses.computer}`)).rejects.toThrow("Network is unreachable");
  for (const host of hosts) {
    for (const family of ["-4", "-6"]) expect(await host.run(`ip ${family} route show default`)).toBe("");
  }
}

/** Gets an address and a certificate, pairs, approves and follows up, all under the eyes of tcpdump. */
async function converse(network: Network, daemon: Daemon, phone: Phone) {
  await expectIsolation(network);
  const endCapture = await startCapture(network);

  await daemon.cli("remote", "relay", DOMAIN, "--invitation", "invitation");
  await daemon.cli("run", "--cwd", daemon.work, "script", "Hello");
  const pairing = await daemon.pairing();
  expect(pairing).toMatchObject({ reach: "anywhere", trusted: true });
  expect(pairing.address).toMatch(/^https:\/\/[a-z2-7]{26}\.relay\.test$/);

  const response = await phone.page.goto(pairing.url);
  expect(await response?.serverAddr()).toEqual({ ipAddress: PUBLIC, port: 443 });
  expect((await response?.securityDetails())?.issuer).toContain("Pebble");
  const paired = phone.page.waitForResponse("**/v1/pair");
  await phone.button(/^Pair/).tap();
  const { token } = await (await paired).json();
  await phone.link(/Hello/).tap();
  await expect(phone.status).toHaveText("Idle");
  const session = phone.page.url().split("/").at(-1) ?? "";

  // Far more than all else that the phone sends, so its size shows that the capture saw it pass.
  const filler = randomBytes(100_000).toString("base64");
  const [prompt, followUp] = ["Launch the purple submarine", "Now paint it yellow"];
  await phone.send(script(prompt, ask(shell("make")), ["stderr", filler, 0]));
  await phone.button("Allow").tap();
  await expect(phone.messages).toHaveText(["ok", "[allow_once]"]);
  await phone.send(followUp);
  await expect(phone.messages).toHaveText(["ok", "[allow_once]", "ok"]);

  const captured = await endCapture();
  for (const leg of [`src ${network.addresses.phone}`, `dst ${network.addresses.computer}`]) {
    expect((await captured(`${leg} and tcp port 443`)).length, leg).toBeGreaterThan(filler.length);
  }
  // What is sent in the clear can be found.
  const fromPhone = await captured(`src ${network.addresses.phone} and tcp port 443`);
  expect(fromPhone.includes(new URL(pairing.url).host)).toBe(true);
  const everything = await captured();
  const secrets = [prompt, followUp, filler.slice(0, 32), "allow_once", token, pairing.code, INVITATION];
  expect(secrets.filter((secret) => everything.includes(secret))).toEqual([]);
  return { session, address: pairing.address };
}

/** A turn that says 0, 1, 2… until it is stopped. */
async function startCounting(phone: Phone, daemon: Daemon, session: string) {
  await phone.send(script("Count", ["count", 100_000, 0.05]));
  const count = phone.messages.nth(3);
  const logged = async () => (await daemon.cli("export", session)).match(/^0( \d+)*/m)?.[0] ?? "";
  return {
    /** Waits for the page to show a number that has not been said yet. */
    async goesOn() {
      await expect(count).toContainText(` ${(await logged()).split(" ").length + 10} `);
    },
    async endsWhole() {
      await phone.button("Cancel turn").tap();
      await expect(phone.status).toHaveText("Idle");
      await expect(count).toHaveText(counted((await logged()).split(" ").length));
    },
  };
}

test("a phone with no route to the computer works through a relay that can't read, also after a move", async ({
  network,
  daemon,
  phone,
}) => {
  const relay = await startRelay(network);
  const { session } = await converse(network, daemon, phone);

  const counting = await startCounting(phone, daemon, session);
  await counting.goesOn();
  await network.moveComputer();
  await counting.goesOn();
  await counting.endsWhole();

  expect(relay.running).toBe(true);
  expect(readdirSync(relayHome(network))).toEqual([]);
});

test("behind HAProxy, a relay dies in mid-turn and comes back, and nothing is lost or repeated", async ({
  network,
  pebble,
  daemon,
  phone,
}) => {
  const balancer = new Balancer(network);
  await balancer.start();
  const { session, address } = await converse(network, daemon, phone);
  const [first = "", ...others] = await balancer.inUse();
  expect(others).toEqual([]);

  const counting = await startCounting(phone, daemon, session);
  await counting.goesOn();
  await balancer.killRelay(first);
  await counting.goesOn();
  expect(await balancer.inUse()).toEqual([expect.not.stringContaining(first)]);

  await balancer.startRelay(first);
  await expect.poll(() => balancer.inUse(), { intervals: [250] }).toEqual([first]);
  // A new connection is now sent to the first relay, so only there can it find the daemon.
  await network.phone.run(`curl -fsS ${address}/health --cacert`, pebble.root);
  await counting.goesOn();
  await counting.endsWhole();

  expect(readdirSync(relayHome(network))).toEqual([]);
});
