import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { expect, test } from "@playwright/test";
import { BINARY } from "../support/daemon";
import { need } from "../support/program";
import { HAPROXY_CONFIG, UNIT } from "./shipped";

const run = (program: string, ...args: string[]) => spawnSync(need(program), args, { encoding: "utf8" });

test("HAProxy accepts the shipped config with no warning", () => {
  expect(run("haproxy", "-c", "-dW", "-f", HAPROXY_CONFIG)).toMatchObject({ status: 0, stderr: "" });
});

test("systemd accepts the shipped unit with no warning", () => {
  const file = test.info().outputPath("longleash-relay.service");
  writeFileSync(file, UNIT.replace("/usr/local/bin/longleash", BINARY));
  // Without this flag, an unknown key passes.
  expect(run("systemd-analyze", "verify", "--recursive-errors=no", file)).toMatchObject({ status: 0 });
});
