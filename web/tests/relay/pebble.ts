import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { need } from "../support/program";
import { type Network, PUBLIC } from "./network";

export type Pebble = Awaited<ReturnType<typeof startPebble>>;

/** Let's Encrypt's own test authority on the server, beside a DNS in which every name is the server's. */
export async function startPebble({ server, folder }: Network) {
  const [config, certificate, privateKey, root] = ["pebble.json", "api.pem", "api.key", "root.pem"].map(
    (name) => join(folder, name),
  ) as [string, string, string, string];

  const key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
  const leaf = `-subj /CN=pebble -addext subjectAltName=IP:${PUBLIC} -addext basicConstraints=CA:FALSE`;
  await server.run(`openssl req -x509 ${key} ${leaf} -out`, certificate, "-keyout", privateKey);
  const listen = { listenAddress: `${PUBLIC}:14000`, managementListenAddress: `${PUBLIC}:15000` };
  writeFileSync(config, JSON.stringify({ pebble: { ...listen, certificate, privateKey, tlsPort: 443 } }));

  const off = ["-defaultIPv6", "-http01", "-https01", "-tlsalpn01"].map((flag) => `${flag}=`);
  server.start(need("pebble-challtestsrv"), "-defaultIPv4", PUBLIC, "-dns01", `${PUBLIC}:53`, ...off);
  // By default it sleeps, and rejects nonces, at random.
  const steady = "env PEBBLE_VA_NOSLEEP=1 PEBBLE_WFE_NONCEREJECT=0";
  server.start(steady, need("pebble"), "-config", config, "-dnsserver", `${PUBLIC}:53`);
  for (const port of [53, 14000, 15000]) await server.listens(port);

  await server.run(`curl -fsS https://${PUBLIC}:15000/roots/0 --cacert`, certificate, "-o", root);
  return { directory: `https://${PUBLIC}:14000/dir`, apiCertificate: certificate, root };
}
