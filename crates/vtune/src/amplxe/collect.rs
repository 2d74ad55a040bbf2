//! `-collect` and `-collect-with`

use std::path::{Path, PathBuf};

use pitot_report::problem::Problem;

use super::analysis::Analysis;
use super::options::{LoopMode, Options};
use super::{result_name, strategy};
use crate::call::Call;
use crate::claim::Claim;
use crate::console::Console;
use crate::machine;
use crate::recorder::Recorder;
use crate::runner::Runner;
use crate::values::number;

/// A delay this long may be from a script for a VTune that counted milliseconds.
const SUSPECT_SECONDS: f64 = 1000.0;

pub fn run(options: &Options, runner: Runner, console: &mut Console) -> Result<u8, Problem> {
    let analysis = Analysis::new(options, console)?;
    let cpu_model = options
        .value("cpu-model")
        .map(|model| ["--cpu-model".as_ref(), model]);
    if analysis.event_config.iter().any(|list| list == "?") {
        return runner.run(
            console,
            Call::new("events").args(cpu_model.into_iter().flatten()),
        );
    }
    let mut call = Call::new("record");
    analysis.add_to(&mut call, cpu_model.is_some(), console);
    add_timing(&mut call, options, console)?;
    let is_by_cpu = add_target(&mut call, options, console)?;
    analysis.add_waits(&mut call, is_by_cpu, console);
    let attaches = ["target-pid", "target-process"].map(|name| options.value(name).is_some());
    analysis.add_heap_names(&mut call, !is_by_cpu && !attaches.contains(&true), console);
    for name in strategy::skipped_processes(options)? {
        call.option("--skip-process", name);
    }
    if options.loop_mode()? != LoopMode::Functions {
        console
            .warn("-loop-mode is passed over: every result has its loops, so give it with -report");
    }
    call.args(cpu_model.into_iter().flatten());
    call.args(
        options
            .value("summary")
            .filter(|&value| value == "false")
            .map(|_| "--quiet"),
    );

    call.directory = options.value("app-working-dir").map(PathBuf::from);
    let moves = call.directory.is_some();
    let from_anywhere = |path: &Path| {
        std::path::absolute(path)
            .ok()
            .filter(|_| moves)
            .unwrap_or_else(|| path.into())
    };
    for directory in options.search_dirs(console).symbols {
        call.option("--debug-dir", from_anywhere(&directory));
    }
    let claim = (!options.is_on("dry-run"))
        .then(|| result_name::for_writing(options, analysis.suffix))
        .transpose()?;
    let result = claim.as_ref().map(Claim::path);
    match result {
        None => call.arg("--dry-run"),
        Some(result) => call.option("-o", from_anywhere(result)),
    };
    if let Some((program, arguments)) = options.program.split_first() {
        let program = Path::new(program);
        let is_here = program.components().count() > 1 && program.is_file();
        call.arg("--")
            .arg(if is_here {
                from_anywhere(program)
            } else {
                program.into()
            })
            .args(arguments);
    }
    console.announce(&call);
    // Programs expect it of VTune. Few use it, so it is left out of the note.
    call.first_arg("--itt-jit");
    let status = Recorder::new(runner).run(&call, result)?;
    Ok(if options.is_on("return-app-exitcode") {
        status
    } else {
        0
    })
}

fn add_timing(call: &mut Call, options: &Options, console: &mut Console) -> Result<(), Problem> {
    if let Some(text) = options
        .text("duration")
        .filter(|text| !text.eq_ignore_ascii_case("unlimited"))
    {
        let seconds = number("-duration", &text)?;
        if seconds > 0.0 {
            call.option("--duration", seconds.to_string());
        } else {
            console.warn("-duration 0 is taken to mean unlimited");
        }
    }
    match options.text("resume-after") {
        Some(text) if text.ends_with("ms") => {
            let ms = number("-resume-after", text.trim_end_matches("ms"))?;
            call.option("--delay", format!("{ms}ms"))
        }
        Some(text) => {
            let seconds = number("-resume-after", &text)?;
            if seconds >= SUSPECT_SECONDS && !text.contains('.') {
                console.warn(format!("-resume-after {text} is in seconds; if the script means milliseconds, as early VTunes did, write {text}ms"));
            }
            call.option("--delay", seconds.to_string())
        }
        None => call.args(options.is_on("start-paused").then_some("--paused")),
    };
    Ok(())
}

/// Says whether it is the whole system, or some CPUs.
fn add_target(call: &mut Call, options: &Options, console: &mut Console) -> Result<bool, Problem> {
    let mut pids = options.list("target-pid");
    if pids.is_empty() && options.value("target-pid").is_some() {
        return Err(Problem::new(
            "-target-pid is empty",
            "give a process's id; `ps -e` lists them",
        ));
    }
    for name in options.texts("target-process") {
        let found: Vec<String> = machine::processes_named(&name)
            .iter()
            .map(u32::to_string)
            .collect();
        match found.len() {
            0 => {
                return Err(Problem::new(
                    format!("no running process is called {name}"),
                    "`ps -e` lists them",
                ));
            }
            1 => pids.extend(found),
            count => {
                return Err(Problem::new(
                    format!("{count} processes are called {name}"),
                    format!("give -target-pid one of {}", found.join(", ")),
                ));
            }
        }
    }
    let has_no_target = pids.is_empty() && options.program.is_empty() && !options.is_on("dry-run");
    let is_system =
        options.is_on("analyze-system") || (has_no_target && options.value("duration").is_some());
    if is_system {
        if !options.is_on("analyze-system") {
            console.warn(
                "no program or process is named, so every process on this machine is sampled",
            );
        }
        if !pids.is_empty() {
            console.ignore("the target process", "has no effect with -analyze-system");
        }
        call.arg("-a");
    } else if has_no_target {
        return Err(Problem::new(
            "there is nothing to profile",
            "name a program, give -target-pid, or give -duration for the whole system",
        ));
    } else if !pids.is_empty() {
        call.option("-p", pids.join(",")).arg("--children");
    }
    let cpus = (options.text("cpu-mask")).filter(|cpus| !cpus.eq_ignore_ascii_case("all"));
    if let Some(cpus) = &cpus {
        call.option("-C", cpus);
    }
    Ok(is_system || cpus.is_some())
}
