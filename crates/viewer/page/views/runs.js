/** @file How the result was recorded: the machine, each run, and the recorder's log. */

import { el, fill, notes, table } from "#page/parts/dom.js";
import * as format from "#page/parts/format.js";
import { card } from "#page/views/summary.js";

/** @import { App } from "#page/app.js" */
/** @import { Run } from "#page/source/answers.js" */

/** A large job's other runs are shown only if something is wrong with them. */
const MAX_RUNS = 200;
const MAX_LOG_ENTRIES = 2000;

/** @param {Run} run */
function wentWell({ status, hasFailedExit }) {
  return status === "complete" && !hasFailedExit;
}

/** @param {Run} run */
function describeRun(run) {
  const samples = run.events.reduce((sum, event) => sum + event.samples, 0);
  const isExitTheNews = run.status === "complete" && run.hasFailedExit;
  const facts = [
    run.attempt > 0 && format.time(1000 * run.durationUs),
    format.plural(samples, "sample"),
    !isExitTheNews && run.exit,
    run.attempt > 1 && `attempt ${run.attempt}`,
    run.events.map((event) => event.name).join(", "),
  ];
  const events = run.events.map(({ name, rate, samples, lost, share }) => [
    name,
    rate,
    format.grouped(samples),
    format.grouped(lost),
    format.percent(share ?? 1, 1),
  ]);
  return el(
    "details",
    { open: !wentWell(run) },
    el(
      "summary",
      {},
      el("strong", {}, `${run.rank === null ? "Run" : `Rank ${run.rank}, run`} ${run.id}`),
      el("span", { class: wentWell(run) ? "good" : "high" }, isExitTheNews ? `the program ${run.exit}` : run.status),
      el("span", { class: "dim" }, facts.filter(Boolean).join(" · ")),
    ),
    notes([...(run.error ? [{ message: run.error, help: "`pitot retry` does this run again" }] : []), ...run.notes]),
    run.startedMs !== null && el("p", { class: "dim" }, `Started ${format.date(run.startedMs)}. Its log has ${format.bytes(run.logBytes)}.`),
    table(["Event", "Rate", "Samples", "Lost", "On a counter"], events),
    run.marks.length > 0 && table(["Mark", "At"], run.marks.map(({ label, timeUs }) => [label, format.time(1000 * timeUs)])),
  );
}

export class RunsView {
  key = "runs";
  title = "Runs";
  element = el("div", { class: "page", tabindex: -1 });

  /** @param {App} app */
  constructor(app) {
    this.result = app.result;
  }

  update() {
    if (this.element.firstChild) return;
    const { title, directory, machine, createdMs, writer, runs, journal } = this.result;
    const facts = [
      ["Command", title],
      ["Directory", directory],
      ["Recorded", `${format.date(createdMs)} by ${writer}`],
      ["Host", machine.host],
      ["Kernel", `${machine.kernel} ${machine.arch}`.trim()],
      ["CPU", machine.cpus ? `${machine.cpus} × ${machine.cpu}` : machine.cpu],
    ].filter(([, value]) => value);
    const shown = runs.filter((run, index) => index < MAX_RUNS || !wentWell(run));
    const described = shown.map(describeRun);
    if (runs.length === 1) described[0].open = true;
    const rest = (/** @type {number} */ more, /** @type {string} */ noun) =>
      more > 0 && el("p", { class: "dim" }, `pitot info lists ${format.plural(more, noun)}.`);
    const entries = journal.slice(0, MAX_LOG_ENTRIES).map(({ timeMs, rank, text }) => [
      el("span", { class: "dim", title: format.date(timeMs) }, `${((timeMs - createdMs) / 1000).toFixed(3)} s`),
      rank === null ? text : `rank ${rank}: ${text}`,
    ]);
    fill(
      this.element,
      card("Recording", el("div", { class: "prose" }, table([], facts, Infinity))),
      card("Runs", described, rest(runs.length - shown.length, "more complete run")),
      card(
        "Log",
        entries.length > 0 ? el("div", { class: "prose" }, table([], entries, Infinity)) : el("p", { class: "dim" }, "It is empty."),
        rest(journal.length - entries.length, "more line"),
      ),
    );
  }
}
