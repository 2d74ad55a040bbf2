//! Does again the runs of a result that are not complete.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use pitot_events::Catalogue;
use pitot_result::{
    Command, Diagnostic, Input, Manifest, OsText, PartWriter, Rate, Recipe, Run, RunStatus, Scope,
    StoredResult, diagnostic,
};

use super::provenance;
use super::session::{Launch, Progress, Recorded, Session, SignalWatch};
use crate::launch::{self, Environment, Stdin};
use crate::plan::PlannedRun;
use crate::prepare::{PreparedEvent, settle};
use crate::{Failure, cpuset, host};

/// A result that has been looked over, and not yet touched.
pub struct Retry {
    result: PathBuf,
    /// With each run as it really stands.
    pub manifest: Manifest,
    recipe: Recipe,
    /// The ids of the runs to do.
    pub unfinished: Vec<u32>,
    /// What is no longer as it was, each as a sentence.
    pub changes: Vec<String>,
    /// Whether this user recorded this very command. If not, it is a stranger's.
    pub is_own: bool,
    environment: Option<Environment>,
    /// Absent if the result has them masked, and they were not kept.
    arguments: Option<Vec<OsText>>,
}

fn path(text: &OsText) -> &Path {
    Path::new(OsStr::from_bytes(text.as_bytes()))
}

impl Retry {
    pub fn examine(result: &StoredResult) -> Result<Self, Failure> {
        let refuse = |why: &str, help: &str| {
            Failure::new(format!("cannot retry {}: {why}", result.path.display())).help(help)
        };
        if result.is_packed() {
            return Err(refuse("it is in a pack", "`pitot unpack` it first"));
        } else if result.is_being_recorded() {
            return Err(refuse(
                "it is still being recorded",
                "wait for it, or end it with `pitot control stop`",
            ));
        }
        let part = &result.parts[0];
        let mut manifest = part.manifest.clone();
        let recipe = match &manifest.recipe {
            _ if manifest.rank.is_some() => Err(refuse(
                "it is from the ranks of a job",
                "launch the job again, with a new -o",
            )),
            None => Err(refuse(
                "it was imported",
                "record the program with `pitot record`",
            )),
            Some(Recipe {
                scope: Scope::Processes(_),
                ..
            }) => Err(refuse(
                "it is of a process that was attached to",
                "attach again with -p",
            )),
            Some(recipe) => Ok(recipe.clone()),
        }?;

        let input = match &recipe.input {
            Input::File { file, .. } => Some(file),
            Input::Device | Input::Pipe => None,
        };
        let mut changed: Vec<String> = recipe
            .program
            .iter()
            .chain(&recipe.wrapped)
            .chain(input)
            .filter_map(launch::changed_file)
            .collect();
        let mut unfinished = Vec::new();
        let mut checked = Vec::new();
        for run in &mut manifest.runs {
            let contents = part.read_run(run, &mut |_| {});
            *run = contents.run;
            if run.status != RunStatus::Complete || !contents.damage.is_empty() {
                unfinished.push(run.id);
            } else if recipe.scope == Scope::Program {
                // The command may be only a script or a wrapper.
                for module in contents.tables.modules {
                    if !checked.contains(&module) {
                        changed.extend(
                            pitot_ingest::was_replaced(&module).then(|| module.path_text().into()),
                        );
                        checked.push(module);
                    }
                }
            }
        }
        changed.sort();
        changed.dedup_by_key(|file| {
            Path::new(file)
                .canonicalize()
                .unwrap_or_else(|_| file.as_str().into())
        });
        let mut changes: Vec<String> = changed
            .iter()
            .map(|file| format!("{file} has changed since it was recorded"))
            .collect();
        let (then, now) = (&manifest.machine.cpu_name, host::machine().cpu_name);
        changes.extend(
            (*then != now).then(|| format!("it was recorded on another kind of CPU, {then}")),
        );

        let environment = provenance::kept_environment(&manifest);
        let kept_arguments = provenance::kept_arguments(&manifest);
        let is_own = environment.is_some()
            || kept_arguments.is_some()
            || provenance::is_sealed(&manifest, &recipe.seal);
        let stored = match &manifest.secrets.command {
            None if manifest.masked => None,
            whole => Some(whole.as_ref().unwrap_or(&manifest.command)),
        };
        let arguments = kept_arguments.or_else(|| stored.map(|whole| whole.arguments.clone()));
        let result = std::path::absolute(&result.path).unwrap_or_else(|_| result.path.clone());
        Ok(Self {
            result,
            manifest,
            recipe,
            unfinished,
            changes,
            is_own,
            environment,
            arguments,
        })
    }

    /// With its secrets, so that nothing that would be run is hidden from whoever is asked.
    pub fn command(&self) -> Option<Command> {
        Some(Command {
            arguments: self.arguments.clone()?,
            directory: self.manifest.command.directory.clone(),
        })
    }

    /// Takes the command from the user. Says whether it is the recorded one, but for its secrets.
    pub fn give_command(&mut self, command: &[OsString]) -> bool {
        let arguments = provenance::texts(command);
        let fits = self.manifest.command.is_masked_form_of(&arguments);
        self.arguments = fits.then_some(arguments);
        fits
    }

    /// The file that the program will get as its standard input.
    pub fn input_file(&self) -> Option<String> {
        match &self.recipe.input {
            Input::File { file, .. } => Some(file.path.to_text().into()),
            Input::Device | Input::Pipe => None,
        }
    }

    /// Moves this process to the directory that the program ran in.
    pub fn run(self, progress: Box<dyn Fn(Progress)>) -> Result<Recorded, Vec<Failure>> {
        let Self {
            result,
            mut manifest,
            recipe,
            unfinished,
            changes,
            environment,
            is_own,
            arguments,
        } = self;
        let arguments = arguments.ok_or_else(|| {
            vec![
                Failure::new(
                    "the result has its command masked, and the secrets are not kept here",
                )
                .help("give the whole command again: `pitot retry RESULT -- COMMAND...`"),
            ]
        })?;
        let command: Vec<OsString> = arguments.iter().map(|word| path(word).into()).collect();
        // The log of the new runs must not repeat them either.
        (manifest.secrets).learn_from_command(&manifest.command, &arguments);
        let watched = SignalWatch::new().map_err(|failure| vec![failure])?;
        if let Some(directory) = manifest.command.directory.as_ref().map(path) {
            let gone = |error| {
                Failure::new(format!(
                    "cannot enter {}, where the program ran: {error}",
                    directory.display()
                ))
                .help("bring it back, or record again")
            };
            std::env::set_current_dir(directory).map_err(|error| vec![gone(error)])?;
        }
        let mut notes: Vec<Diagnostic> = changes
            .iter()
            .map(|change| diagnostic!(RetryChanged, "a run was retried although {change}", change))
            .collect();
        if environment.is_none() && manifest.runs.len() > 1 {
            notes.push(diagnostic!(
                RetryChanged,
                "a run was retried in the environment of `retry`, since that of the first runs was not kept"
            ));
        }
        let catalogue = Catalogue::for_this_machine(
            recipe
                .event_tables
                .as_ref()
                .map(|tables| path(tables).into()),
        );
        let runs = manifest
            .runs
            .iter()
            .filter(|run| unfinished.contains(&run.id));
        let runs = runs
            .map(|run| plan_again(run, &catalogue, &notes))
            .collect::<Result<Vec<_>, _>>()?;

        let start = || {
            let stdin = match &recipe.input {
                Input::File { file, offset } => {
                    let gone = |error| {
                        Failure::new(format!(
                            "cannot open {}, the program's input: {error}",
                            file.path.to_text()
                        ))
                        .help("bring it back, or record again")
                    };
                    Stdin::Rewound(File::open(path(&file.path)).map_err(gone)?, *offset)
                }
                Input::Device | Input::Pipe => Stdin::repeatable()?,
            };
            if is_own && manifest.secrets.command.is_some() {
                // It was stored with its secrets, and is about to be written without them.
                let _ = provenance::keep(&manifest, &result, environment.as_ref(), Some(&command));
                let seal = provenance::seal(&manifest);
                manifest
                    .recipe
                    .iter_mut()
                    .for_each(|it| it.seal.clone_from(&seal));
            }
            let environment = environment.unwrap_or_else(|| std::env::vars_os().collect());
            let (is_piped, launch) = (
                recipe.input == Input::Pipe,
                Launch {
                    command,
                    environment,
                    stdin,
                },
            );
            let mut session = Session::open(
                watched,
                PartWriter::reopen(&result, manifest)?,
                recipe,
                launch,
                true,
                progress,
            )?;
            session.context.cpuset =
                cpuset::narrower_than(&host::online_cpus(), &session.context.recipe.scope);
            session.is_verbose = true;
            session.log(format!(
                "retrying {} of {} runs",
                runs.len(),
                session.context.part.manifest().runs.len()
            ));
            if is_piped {
                session.log(
                    "the program's input was a pipe, and it now gets the input of `retry`".into(),
                );
            }
            session.run_all(runs)
        };
        start().map_err(|failure| vec![failure])
    }
}

fn plan_again(
    earlier: &Run,
    catalogue: &Catalogue,
    notes: &[Diagnostic],
) -> Result<PlannedRun, Vec<Failure>> {
    let setup = &earlier.setup;
    let mut members: Vec<usize> = setup.groups.iter().flatten().copied().collect();
    members.sort_unstable();
    let damaged = || {
        vec![
            Failure::new(format!(
                "the result does not say how to open the events of run {}",
                earlier.id
            ))
            .help("record it again"),
        ]
    };
    let opened = crate::wait_events::others(earlier);
    if setup.spellings.len() != opened.len() || !members.into_iter().eq(0..opened.len()) {
        return Err(damaged());
    }
    let prepare = |(index, stored): (usize, &pitot_result::Event)| {
        let found = catalogue.resolve(&setup.spellings[index..=index]);
        let mut event = found
            .map_err(|errors| errors.into_iter().map(Failure::from).collect::<Vec<_>>())?
            .pop()
            .ok_or_else(damaged)?;
        // The modes of the other runs, whatever this user may do.
        (event.user, event.kernel, event.privilege_was_given) = (stored.user, stored.kernel, true);
        let is_carried = |index: &usize| setup.carried.contains(index);
        let carries = |group: &Vec<usize>| group.contains(&index) && group.iter().any(is_carried);
        event.group = setup.groups.iter().position(carries);
        event.leader_samples = event.group.is_some();
        event.pinned = setup.pinned.contains(&index);
        let is_carried = is_carried(&index);
        let asked = if is_carried {
            Rate::Counted
        } else {
            stored.rate
        };
        // The run already has the notes.
        let rate = settle(&mut event, asked, &mut Vec::new()).map_err(|failure| vec![failure])?;
        Ok(PreparedEvent {
            addresses: crate::data::address_source(&event, rate).filter(|_| stored.has_data()),
            event,
            rate: if is_carried { stored.rate } else { rate },
            is_carried,
        })
    };
    let events = opened.iter().enumerate().map(prepare);
    let events: Vec<_> = events.collect::<Result<_, Vec<_>>>()?;
    let mut run = Run {
        attempt: earlier.attempt,
        setup: setup.clone(),
        notes: earlier
            .notes
            .iter()
            .take(setup.note_count)
            .chain(notes)
            .cloned()
            .collect(),
        ..Run::pending(
            earlier.id,
            events.iter().map(PreparedEvent::stored).collect(),
            earlier.stacks,
        )
    };
    crate::data::add_latency(&mut run, &events);
    if crate::wait_events::of(earlier).is_some() {
        crate::wait_events::add_to(&mut run).ok_or_else(damaged)?;
    }
    if crate::allocations::events::of(earlier).is_some() {
        crate::allocations::events::add_to(&mut run).ok_or_else(damaged)?;
    }
    crate::branches::add_events(&mut run);
    Ok(PlannedRun { run, events })
}
