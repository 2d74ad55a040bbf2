/** @file Starts Chromium and `pitot view`, for the tests and the benchmark. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium } from "playwright-core";

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((directory) => join(directory, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("there is no chromium on PATH; install it, or name it in CHROMIUM");
  // No name resolves, so the browser asks nothing of the network by itself either.
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath, args });
}

export async function serve(pitot, args) {
  const server = spawn(pitot, ["view", "--no-open", ...args], { stdio: ["ignore", "pipe", "ignore"] });
  process.once("exit", () => server.kill());
  const [first] = await Promise.race([once(server.stdout, "data"), once(server, "exit")]);
  if (!Buffer.isBuffer(first)) throw new Error(`pitot view ${args.join(" ")} exited with ${first}`);
  return { url: String(first).trim(), server };
}
