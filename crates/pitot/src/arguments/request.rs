//! Turns the arguments that `record` and `stat` share into a request.

use std::os::unix::ffi::OsStrExt;

use pitot_record::{EventChoice, Request, Split};
use pitot_result::{Diagnostic, OsText, Rate, Recipe, Scope, Stacks, Timing, diagnostic};

use super::collection::Common;

/// To count once, and take no samples.
impl From<Common> for Request {
    fn from(args: Common) -> Self {
        let mut warnings = Vec::new();
        let tables = args.catalogue.tables.directory();
        let tables = tables.and_then(|tables| std::path::absolute(tables).ok());
        Self {
            catalogue: args.catalogue.open(),
            recipe: Recipe {
                scope: scope(&args, &mut warnings),
                takes_children: args.target.children,
                cpus: args.target.cpus.map(|cpus| cpus.0),
                timing: Timing {
                    delay: args.delay.unwrap_or_default(),
                    duration: args.duration,
                    starts_paused: args.paused,
                    kills_program: args.kill,
                    outlasts_program: args.outlast,
                },
                infers: false,
                event_tables: tables
                    .map(|tables| OsText::from_bytes(tables.as_os_str().as_bytes())),
                ..Recipe::default()
            },
            events: EventChoice {
                lists: args.events,
                files: args.events_file,
                analysis: args.analysis,
                waits: false,
                data: false,
                branches: false,
                allocations: false,
                detail: 0,
            },
            rate: Rate::Counted,
            period_factor: None,
            stacks: Stacks::None,
            multi_run: args.multi_run,
            repeat: 1,
            split: Split::default(),
            calibrate: None,
            command: args.command,
            output: args.output,
            debug_dirs: Vec::new(),
            dry_run: args.dry_run,
            offline: args.dry_run && args.catalogue.cpu_model.is_some(),
            quiet: args.quiet,
            format: args.format,
            warnings,
        }
    }
}

fn scope(args: &Common, warnings: &mut Vec<Diagnostic>) -> Scope {
    if !args.target.pids.is_empty() {
        Scope::Processes(args.target.pids.clone())
    } else if args.target.all || (args.target.cpus.is_some() && args.command.is_empty()) {
        Scope::System
    } else if args.target.cpus.is_none() {
        Scope::Program
    } else if pitot_collect::sees_whole_system() {
        Scope::System
    } else {
        warnings.push(diagnostic!(
            ProgramOnly,
            "only the program is measured on the chosen CPUs, because this user may not profile the whole system"
        ));
        Scope::Program
    }
}
