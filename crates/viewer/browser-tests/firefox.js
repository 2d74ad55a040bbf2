/**
 * @file Starts Firefox, and drives it through its Marionette protocol. Playwright needs a build of
 * its own, or a newer one than Debian's.
 */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";

/** No name resolves, and the browser asks nothing of the network by itself. */
const PREFERENCES = {
  "marionette.port": 0,
  "network.dns.disabled": true,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "app.update.disabledForTesting": true,
  "app.normandy.enabled": false,
  "extensions.update.enabled": false,
  "datareporting.healthreport.uploadEnabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "toolkit.telemetry.enabled": false,
  "dom.ipc.processPrelaunch.enabled": false,
};
const POLL_MS = 50;

/** Each message is its length in bytes, a colon, and JSON. */
async function* messagesFrom(socket) {
  let received = Buffer.alloc(0);
  for await (const bytes of socket) {
    received = Buffer.concat([received, bytes]);
    for (let colon; (colon = received.indexOf(":")) > 0; ) {
      const end = colon + 1 + Number(received.subarray(0, colon));
      if (end > received.length) break;
      yield JSON.parse(received.subarray(colon + 1, end));
      received = received.subarray(end);
    }
  }
}

export async function launchFirefox() {
  const profile = mkdtempSync(resolve("firefox-"));
  writeFileSync(join(profile, "user.js"), Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${value});\n`).join(""));
  const options = { stdio: "ignore", env: { ...process.env, HOME: profile, MOZ_CRASHREPORTER_DISABLE: "1" } };
  const firefox = spawn(process.env.FIREFOX ?? "firefox-esr", ["--headless", "--marionette", "--no-remote", "--profile", profile, "about:blank"], options);
  process.once("exit", () => firefox.kill());
  await once(firefox, "spawn").catch(() => Promise.reject(new Error("there is no firefox-esr on PATH; install it, or name a Firefox in FIREFOX")));
  const [exit, portFile] = [once(firefox, "exit"), join(profile, "MarionetteActivePort")];
  let port = 0;
  for (; !port; port = existsSync(portFile) && Number(readFileSync(portFile, "utf8"))) {
    if (await Promise.race([exit, setTimeout(POLL_MS)])) throw new Error("Firefox ended before it listened");
  }
  const socket = connect(port, "127.0.0.1");
  const messages = messagesFrom(socket);
  await messages.next();
  let id = 0;
  const send = async (command, parameters = {}) => {
    const text = JSON.stringify([0, ++id, `WebDriver:${command}`, parameters]);
    socket.write(`${Buffer.byteLength(text)}:${text}`);
    const [, , error, result] = (await messages.next()).value;
    if (error) throw new Error(`${command}: ${error.message}`);
    return result?.value;
  };
  await send("NewSession");
  await send("SetTimeouts", { script: 120_000 });
  const close = async () => {
    socket.destroy();
    firefox.kill();
    await exit;
  };
  return { send, close };
}
