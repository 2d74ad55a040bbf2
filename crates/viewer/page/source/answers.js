/** @file The types of what `src/answers` sends, and of the two places that it can come from. */

/**
 * @typedef {{message: string, help?: string}} Diagnostic
 * @typedef {{samples: number, count: number}} Weight
 * @typedef {{value: number, low: number, high: number, isRough: boolean}} Estimate
 *
 * @typedef {object} EventInfo
 * @property {string} name
 * @property {"nanoseconds" | "events" | "bytes"} unit
 * @property {string} measure
 * @property {{factor: number, unit: string} | null} scale
 * @property {number} samples
 * @property {number} count
 * @property {number | null} counted
 * @property {number | null} share Of the time for which it had a counter.
 * @property {number} lost
 * @property {number} dispersion
 * @property {boolean} isSampled
 * @property {boolean} isWhole
 *
 * @typedef {"Seconds" | {Number: number} | {Input: number} | {Binary: [string, number[]]} | {If: number[]}} Step
 * @typedef {{steps: Step[], inputs: number[], is_proportional: boolean}} Evaluator
 *
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} unit
 * @property {string} description
 * @property {string} formula
 * @property {{above: number, text: string} | null} advice
 * @property {Estimate | null} whole
 * @property {boolean} hasRows
 * @property {Evaluator} evaluator
 * @property {number} seconds
 *
 * @typedef {object} Run
 * @property {number} id
 * @property {number | null} rank
 * @property {string} status
 * @property {number} attempt
 * @property {number | null} startedMs
 * @property {number} durationUs
 * @property {string | null} exit
 * @property {boolean} hasFailedExit
 * @property {string | null} error
 * @property {Diagnostic[]} notes
 * @property {{name: string, rate: string, samples: number, lost: number, share: number | null}[]} events
 * @property {{label: string, timeUs: number}[]} marks
 * @property {number} logBytes
 *
 * @typedef {object} Result
 * @property {string} title
 * @property {string} path
 * @property {string | null} baseline
 * @property {string} status
 * @property {boolean} isFiltered By the command line.
 * @property {string} writer
 * @property {number} createdMs
 * @property {string | null} directory
 * @property {{host: string, kernel: string, arch: string, cpu: string, cpus: number}} machine
 * @property {string[]} keys What the table can be by.
 * @property {string[]} dataKeys What the view of data can be by. Empty without data addresses.
 * @property {number} leadEvent
 * @property {EventInfo[]} events
 * @property {Metric[]} metrics
 * @property {{complete: number, inferred: number, truncated: number}} stacks
 * @property {boolean} hasCallers False if no stacks were asked for.
 * @property {boolean} hasSpans
 * @property {{missing: number[][], failed: number[][]} | null} ranks Each range has its first and its last.
 * @property {{user: number, system: number, cpusUsed: number} | null} time In seconds.
 * @property {number[]} cpusInUse The seconds for which no thread ran, then one, and so on.
 * @property {{endUs: number, bytes: number[]} | null} resident The most in each equal part of the run.
 * @property {Diagnostic[]} warnings
 * @property {Run[]} runs
 * @property {{timeMs: number, rank: number | null, text: string}[]} journal
 *
 * @typedef {object} Names
 * @property {string[]} functions
 * @property {number[]} functionModules
 * @property {{name: string, path: string}[]} modules
 * @property {string[]} files
 * @property {(string | null)[]} kinds The names of colours. Null where code has its module's.
 * @property {string} truncated
 *
 * @typedef {{name: string, process: string, command: string | null, rank: number | null, pid: number, tid: number}} Thread
 * @typedef {Weight & {thread: number, run: number, event: number, extent: "point" | "before" | "around"}} Track
 * @typedef {{threads: Thread[], tracks: Track[], groupings: Record<string, Grouping>, dataKeys: string[], waits: Waits | null, startUs: number, endUs: number}} Threads
 * @typedef {{text: string, next: string, name: string, event: string, function: number | null, line: string | null, amount: string | null}} Finding
 * @typedef {{title: string, columns: string[], figureColumns: number, rows: string[][]}} Sheet
 * @typedef {{verdict: string, findings: Finding[], sheets: Sheet[]}} Summary
 *
 * @typedef {{isFrame: boolean, run: number, thread: Thread, starts: number[], ends: number[], names: number[]}} Band
 * @typedef {{names: string[], leftOut: number, bands: Band[]}} Spans
 *
 * @typedef {{kind: string | null, name: string | null}} WaitObject
 * @typedef {{name: string, function: number | null, line: [string, number] | null}} Frame
 *
 * @typedef {object} Waits
 * @property {WaitObject[]} objects
 * @property {Frame[][]} wakers Each is a stack, from the function that ended a wait outwards.
 * @property {number[]} trackObjects A position in `objects` for each track, or -1.
 * @property {number[]} trackWakers
 *
 * @typedef {{address: string, text: string | null, line: [string, number] | null, followsGap: boolean, sites: number[]}} Instruction
 * @typedef {{files: {path: string, lines: [number, string | null][]}[], instructions: Instruction[], warnings: Diagnostic[]}} Listing
 *
 * @typedef {{before: number, after: number, margin: number | null, isSignificant: boolean}} Change
 * @typedef {{function: string, module: string, ids: number[], change: Change}} ChangedFunction The ids are of this result's functions in it.
 * @typedef {{function: string, module?: undefined, ids: number[], parent: number, change: Change}} ChangedCall
 * @typedef {{total: Change | null, rows: ChangedFunction[], calls: ChangedCall[], warnings: Diagnostic[]}} Comparison
 * @typedef {{since: string, until: string, steady: boolean, threads: number[], modules: string[]}} Scope
 * @typedef {{runs: number[][], isSteady: boolean, error: Diagnostic | null}} Ranges Each run's start and end.
 *
 * @typedef {object} Grouping A key's rows.
 * @property {string} title
 * @property {"sites" | "cells" | "tracks"} over
 * @property {number[]} rows The row of each of those.
 * @property {string[]} names Each row's.
 * @property {{title: string, values: string[]}[]} fields For a key of data, each with its value in each row.
 * @property {number | null} nullRow That of the items without a value.
 * @property {boolean} isOfThreads Whether a row consists of whole threads.
 * @property {number[]} [parents] For each row, the one whose total includes it, or -1.
 * @property {(number | null)[]} [functions] For each row, the one that shows its source.
 * @property {GivenColumn[]} [columns]
 *
 * @typedef {{title: string, isText: boolean, cells: string[]}} GivenColumn
 *
 * @typedef {{result: Result, names: Names, threads: Threads, groupings: Record<string, Grouping>, findings: Summary, spans: Spans, steady: Ranges}} Documents
 *
 * @typedef {object} Selection As in `src/index/selection.rs`.
 * @property {number[][]} ranges In microseconds: by run, or one for all.
 * @property {Uint8Array} tracks
 * @property {Uint8Array} cells
 *
 * @typedef {{samples: Float64Array, count: Float64Array}} WeightList
 *
 * @typedef {object} Source
 * @property {boolean} isFile
 * @property {<K extends keyof Documents>(name: K) => Promise<Documents[K]>} json
 * @property {(name: string) => Promise<Uint8Array>} bytes
 * @property {(scope: Scope) => Promise<Ranges>} ranges
 * @property {(selection: Selection, cellCount: number) => Promise<{tracks: WeightList, cells: WeightList}>} weigh
 * @property {(selection: Selection, bins: number) => Promise<Float64Array>} timeline By lane, bin and colour.
 * @property {(id: number) => Promise<Listing | null>} listing
 * @property {(scope: Scope, event: number, kind: string) => Promise<Comparison>} compare
 */

export {};
