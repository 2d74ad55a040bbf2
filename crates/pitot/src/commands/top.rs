//! `pitot top`

use clap::ValueEnum;
use pitot_record::top::{self, Options, Wanted};
use pitot_report::problem::Problem;

use crate::arguments::collection::Target;
use crate::arguments::top::{By, Top};

fn options<T: ToString>(name: &str, values: impl IntoIterator<Item = T>) -> Vec<String> {
    let option = |value: T| format!("--{name}={}", value.to_string());
    values.into_iter().map(option).collect()
}

/// As `pitot record` takes it.
fn scope(target: &Target, has_program: bool) -> Vec<String> {
    let mut words = options("pid", &target.pids);
    let cpus = (target.cpus.iter()).map(|cpus| Vec::from_iter(cpus.0.iter().map(u32::to_string)));
    words.extend(options("cpus", cpus.map(|cpus| cpus.join(","))));
    words.extend(target.children.then(|| "--children".into()));
    if target.all || (words.is_empty() && !has_program) {
        words.push("--all-cpus".into());
    }
    words
}

pub fn run(args: Top) -> Result<u8, Problem> {
    if let Some(scratch) = &args.guard {
        top::stand_guard(scratch);
        return Ok(0);
    }
    let stacks = args.stacks.to_possible_value();
    let sampling = [
        options("event", &args.events),
        options("frequency", args.frequency),
        options("period", args.period),
        options("stacks", stacks.as_ref().map(|own| own.get_name())),
        options("stack-size", args.stack_size),
    ];
    top::run(&Options {
        sampling: sampling.concat(),
        scope: scope(&args.target, !args.command.is_empty()),
        command: args.command,
        refresh: args.refresh,
        window: args.window,
        duration: args.duration,
        by: match args.by {
            By::Function => top::By::Function,
            By::Module => top::By::Module,
            By::Thread => top::By::Thread,
            By::Process => top::By::Process,
        },
        is_by_total: args.total,
        wanted: Wanted {
            functions: args.function,
            modules: args.module,
            threads: args.thread,
            processes: args.process,
        },
        hides_kernel: args.hide_kernel,
        hides_user: args.hide_user,
        limit: args.limit.map(Into::into),
        is_plain: args.stdio,
        max_entries: args.max_entries,
    })
}
