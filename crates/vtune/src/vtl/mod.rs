//! `vtl`: verbs that chain, on the activities of the user's project.

mod activity;
mod project;
mod sampling;
mod session;
mod tokens;
mod view;
mod words;

use std::ffi::OsString;
use std::path::Path;

use pitot_report::problem::Problem;
use pitot_report::{numbers, shell};

use self::activity::Activity;
use self::project::{Entry, Project};
pub use self::sampling::Sampling;
use self::session::Session;
use self::words::Words;
use crate::call::Call;
use crate::console::{Console, print, print_version};
use crate::recorder::Recorder;
use crate::runner::Runner;

const HELP: &str = "\
pitot, taking the arguments of VTune's vtl. `pitot --help` shows its own. Verbs chain.

  activity [NAME] [-d SECONDS] -c sampling [-o OPTIONS] [-of FILE] -app PROGRAM,ARGS,DIR [-moi MODULE]
      OPTIONS: -ec en='EVENT':sa=N,...  -cal yes|no  -si MS  -sd SECONDS  -term yes|no
               -sterm yes|no  -sm ebs|tbs  -avail-cpu-mask all|CPUS
  run [NAME] [-dry-run [-cpu-model ID]]    run an activity, and add a result to it
  show                                     list activities and results
  query                                    list collectors and events
  view [aN::rM] [-processes|-threads|-modules|-hf|-ha] [-mn MODULE] [-cd [CHAR]]
  activity pack [NAME]                     write NAME.vxp
  unpack FILE
  delete NAME|aN::rM|-all

  -q    before the first verb: do not print the equivalent pitot commands
";

pub fn run(words: Vec<OsString>, runner: Runner) -> Result<(), Problem> {
    let mut session = Session {
        project: Project::of_user()?,
        console: Console::default(),
        words: Words::new(words)?,
        runner,
        recorder: Recorder::new(runner),
        current: None,
    };
    let mut has_acted = false;
    while let Some(word) = session.words.next() {
        match word.trim_start_matches('-').to_lowercase().as_str() {
            "q" | "quiet" => {
                session.console.is_quiet = true;
                continue;
            }
            "activity" if session.words.is_next("pack") || session.words.is_next("unpack") => {}
            "activity" => session.define()?,
            "run" => session.run()?,
            "show" => session.show()?,
            "query" => session.query()?,
            "view" => view::view(&mut session)?,
            "pack" => session.pack()?,
            "unpack" => session.unpack()?,
            "delete" => session.delete()?,
            "help" | "h" | "?" => return print(HELP),
            "version" => print_version()?,
            _ => {
                return Err(Problem::new(
                    format!("`{word}` is not a verb of vtl's"),
                    "`vtl help` lists them",
                ));
            }
        }
        has_acted = true;
    }
    if has_acted {
        Ok(())
    } else {
        Err(Problem::new("vtl needs a verb", "`vtl help` lists them"))
    }
}

impl Session {
    fn define(&mut self) -> Result<(), Problem> {
        let activity = Activity::parse(&mut self.words, &mut self.console)?;
        let entry = self.project.add(activity)?;
        if !self.words.is_next("run") {
            self.console.announce(&entry.activity.to_call(
                &entry.next_result(),
                &[],
                &mut Console::silent(),
            )?);
        }
        self.current = Some(entry);
        Ok(())
    }

    fn run(&mut self) -> Result<(), Problem> {
        let (mut name, mut extra) = (None, Vec::new());
        while let Some(word) = self.words.argument() {
            match word.to_lowercase().as_str() {
                "-a" | "-activity" => name = Some(self.words.value(&word)?),
                "-dry-run" => extra.push("--dry-run".into()),
                "-cpu-model" => extra.push(format!("--cpu-model={}", self.words.value(&word)?)),
                _ if word.starts_with('-') || name.is_some() => {
                    return Err(words::unknown("run", &word));
                }
                _ => name = Some(word),
            }
        }
        let entry = self.choose(name.as_deref(), |entry| entry.activity.sampling.is_some())?;
        let result = entry.claim_result()?;
        let call = entry
            .activity
            .to_call(result.path(), &extra, &mut self.console)?;
        self.console.announce(&call);
        self.recorder.has_several_calls |= self.words.holds("run");
        self.recorder.run(&call, Some(result.path())).map(drop)
    }

    fn show(&mut self) -> Result<(), Problem> {
        while self.words.argument().is_some() {}
        let mut text = String::new();
        for entry in self.project.entries() {
            self.console
                .announce(Call::new("list").arg(&entry.directory));
            text += &format!(
                "{}__{}\n",
                entry.id,
                pitot_export::printable(&entry.activity.name)
            );
            for (index, result) in entry.results().iter().enumerate() {
                let inspection = result.inspect();
                let started = inspection
                    .manifest
                    .as_ref()
                    .map(|manifest| numbers::date(manifest.created_unix_ms));
                let id = project::result_id(result, index);
                text += &format!(
                    "    {id}___Sampling Results ({}) {}\n",
                    inspection.condition.as_str(),
                    started.unwrap_or_default()
                );
            }
        }
        print(if text.is_empty() {
            "The project has no activities.\n"
        } else {
            &text
        })
    }

    fn query(&mut self) -> Result<(), Problem> {
        let asks_for_collectors =
            Vec::from_iter(std::iter::from_fn(|| self.words.argument())) == ["-lc"];
        print("Collectors:\n    sampling\n")?;
        if asks_for_collectors {
            Ok(())
        } else {
            self.runner
                .run(&self.console, &Call::new("events"))
                .map(drop)
        }
    }

    fn pack(&mut self) -> Result<(), Problem> {
        let name = self.words.argument();
        let entry = self.choose(name.as_deref(), Entry::changed)?;
        let results = entry.results();
        if results.is_empty() {
            return Err(entry.has_no_results());
        }
        let file = format!("{}.vxp", entry.activity.name.replace(['/', '\\'], "_"));
        if Path::new(&file).symlink_metadata().is_ok() {
            let exists = pitot_result::Error::PackExists(file.into());
            return Err(Problem::new(
                exists.to_string(),
                "rename or remove that file",
            ));
        }
        self.runner
            .run(
                &self.console,
                Call::new("pack")
                    .args(results.iter().map(|result| result.path()))
                    .option("--output", file),
            )
            .map(drop)
    }

    fn unpack(&mut self) -> Result<(), Problem> {
        let mut file = self.words.value("unpack")?;
        if !Path::new(&file).exists() && Path::new(&format!("{file}.vxp")).exists() {
            file += ".vxp";
        }
        pitot_result::Located::at(file.as_ref())?;
        let name = Path::new(&file)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into();
        let entry = self.project.add(Activity {
            name,
            ..Activity::default()
        })?;
        let unpacked = self.runner.run(
            &self.console,
            Call::new("unpack")
                .option("-o", &entry.directory)
                .args(["--", &file]),
        );
        match entry.results().is_empty() {
            true => entry.remove()?,
            false => self.current = Some(entry),
        }
        unpacked.map(drop)
    }

    fn delete(&mut self) -> Result<(), Problem> {
        let (mut names, mut is_all) = (Vec::new(), false);
        while let Some(word) = self.words.argument() {
            match word.to_lowercase().as_str() {
                "-all" | "--all" => is_all = true,
                // As in `run -a a9`. Alone, it is what `-a $NAME` leaves if NAME is unset.
                "-a" | "-activity" | "-f" | "-force" => {}
                _ if word.starts_with('-') => return Err(words::unknown("delete", &word)),
                _ => names.push(word),
            }
        }
        self.current = None;
        if names.is_empty() != is_all {
            let project = shell::quoted(&self.project.directory.to_string_lossy());
            return Err(Problem::new(
                "delete needs either a name or -all, so nothing was deleted",
                format!("write `vtl delete NAME`, or `vtl delete -all` for all in {project}"),
            ));
        }
        // All are looked up first: a wrong name then costs nothing, and no result's id shifts.
        let (mut results, mut activities) = (Vec::new(), self.project.entries());
        activities.retain(|_| is_all);
        for name in &names {
            match name.split_once("::") {
                Some((activity, result)) => {
                    results.push(self.project.find_only(activity)?.result(Some(result))?)
                }
                None => activities.push(self.project.find_only(name)?),
            }
        }
        if !results.is_empty() {
            self.runner
                .run(&self.console, Call::new("delete").args(results))?;
        }
        (activities.iter()).try_for_each(|entry| self.delete_activity(entry))
    }

    fn delete_activity(&self, entry: &Entry) -> Result<(), Problem> {
        let results = entry.results();
        if !results.is_empty() {
            self.runner.run(
                &self.console,
                Call::new("delete").args(results.iter().map(|result| result.path())),
            )?;
        }
        entry.remove()
    }
}
