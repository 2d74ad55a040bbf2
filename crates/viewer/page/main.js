/** @file Loads the result, from inside this file or from the server, and starts the page. */

import { App } from "#page/app.js";
import { Stacks } from "#page/model/stacks.js";
import { during, showFailure } from "#page/parts/activity.js";
import { EmbeddedSource, IS_FILE } from "#page/source/embedded.js";
import { ServerSource } from "#page/source/server.js";

async function start() {
  const source = IS_FILE ? new EmbeddedSource() : new ServerSource();
  const [result, names, bytes] = await Promise.all([
    source.json("result"),
    source.json("names"),
    source.bytes("stacks"),
  ]);
  await new App(source, result, new Stacks(names, bytes, result.events.length)).start();
}

addEventListener("error", (event) => event.error && showFailure(event.error));
during(start());
