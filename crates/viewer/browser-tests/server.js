/** @file Starts `pitot view`, for the tests and the benchmark. */

import { spawn } from "node:child_process";
import { once } from "node:events";

export async function serve(pitot, args) {
  const server = spawn(pitot, ["view", "--no-open", ...args], { stdio: ["ignore", "pipe", "ignore"] });
  process.once("exit", () => server.kill());
  const [first] = await Promise.race([once(server.stdout, "data"), once(server, "exit")]);
  if (!Buffer.isBuffer(first)) throw new Error(`pitot view ${args.join(" ")} exited with ${first}`);
  return { url: String(first).trim(), server };
}
