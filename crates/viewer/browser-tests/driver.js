/** @file Uses the page as a person would, and fails on any error, dialog or request to elsewhere. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";

import { launch } from "./chromium.js";
import { serve } from "./server.js";

const browser = await launch();
const tab = await browser.newPage({ viewport: { width: 1400, height: 900 } });
const urls = new Map();
export const servers = [];
let faults = [];

tab.setDefaultTimeout(60_000);
tab.on("pageerror", (error) => faults.push(error.stack));
tab.on("console", (message) => message.type() === "error" && faults.push(message.text()));
tab.on("dialog", (dialog) => (faults.push("a dialog"), dialog.dismiss()));
tab.on("request", (request) => /^(data:|file:.*\.html|http:\/\/127\.0\.0\.1:\d+\/(answer\/\w+)?\?)/.test(request.url()) || faults.push(request.url()));
process.setMaxListeners(50);
after(() => (servers.forEach((server) => server.kill()), browser.close()));

/** Waits until the page has no work left and has drawn a frame, with which scrolls and new sizes arrive. */
async function settle() {
  const failures = await tab.evaluate(async () => {
    do await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
    while (document.body.hasAttribute("data-busy"));
    return [...document.querySelectorAll(".failure")].map((banner) => banner.textContent);
  });
  assert.deepEqual([...faults, ...failures], []);
}

/** Each call that reaches the browser, a locator's too, ends once the page has settled. So no test can read too early. */
function settling(target) {
  const outcome = (value) => {
    if (value instanceof Promise) return value.then(async (own) => (await settle(), own));
    return value instanceof Object ? settling(value) : value;
  };
  return new Proxy(target, {
    get: (own, key) => (typeof own[key] === "function" ? (...args) => outcome(own[key](...args)) : outcome(own[key])),
  });
}

export const page = settling(tab);

/** The banner that `act` brings up. It is given the bare page. */
export async function failureAfter(act) {
  await act(tab);
  return tab.locator(".failure").innerText();
}

export function pitot(...args) {
  return execFileSync(process.env.PITOT, args, { encoding: "utf8", stdio: "pipe" });
}

async function urlOf(way, args) {
  if (way === "a file") {
    const file = resolve(`page-${urls.size}.html`);
    pitot("export", ...args, "--to", "html", "-o", file);
    return pathToFileURL(file).href;
  }
  const { url, server } = await serve(process.env.PITOT, args);
  servers.push(server);
  return url;
}

/** `way` is "the server" or "a file". What is open already is only given the new state. */
export async function open(way, args, fragment = "") {
  const key = [way, ...args].join(" ");
  if (!urls.has(key)) urls.set(key, await urlOf(way, args));
  faults = [];
  await tab.evaluate(() => document.activeElement.blur());
  await page.goto(`${urls.get(key)}#${fragment}`);
}

export async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

export async function click(role, name, options) {
  await page.getByRole(role, { name, exact: true }).first().click(options);
}

export async function choose(label, value) {
  await page.getByLabel(label, { exact: true }).selectOption(value);
}

export function text(selector) {
  return tab.locator(selector).first().innerText();
}

export function highlighted(label) {
  return text(`.grid[aria-label="${label}"] [aria-selected=true]`);
}

/** How many pass the filters. */
export async function samples() {
  return parseInt((await text(".filters .status")).replace(",", ""));
}

/** The rows of a list as objects by column title. Of a bar they have the share, and of a name the name. */
export function rows(label) {
  return tab.locator(`.grid[aria-label="${label}"]`).evaluate((grid) => {
    const [head, ...all] = grid.querySelectorAll("[role=row]");
    const read = (cell) => (cell.querySelector(".bar > :last-child, .name, code") ?? cell).textContent;
    return all.map((row) => Object.fromEntries([...row.children].map((cell, index) => [head.children[index].textContent, read(cell)])));
  });
}

/** Each row's given columns, joined by spaces. */
export async function lines(label, ...titles) {
  return (await rows(label)).map((row) => titles.map((title) => row[title]).filter(Boolean).join(" "));
}

/** From one fraction of the timeline's width to another. */
export async function drag(from, to) {
  const { x, y, width } = await tab.locator(".plot").boundingBox();
  await tab.mouse.move(x + from * width, y + 30);
  await tab.mouse.down();
  await tab.mouse.move(x + to * width, y + 30);
  await page.mouse.up();
}
