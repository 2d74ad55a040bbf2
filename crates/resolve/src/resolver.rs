//! Chooses the files for each build in a result, and stores the names that they give.

use std::cmp::Reverse;
use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pitot_ingest::{SampledBuild, name_late};
use pitot_report::problem::{Problem, USAGE};
use pitot_result::{Diagnostic, Error, Module, ModuleKind, StoredResult, diagnostic};
use pitot_symbols::{Binary, DebugLevel};

use crate::debuginfod::Client;
use crate::outcome::{Found, ModuleOutcome, Resolved};
use crate::search::Search;
use crate::survey::Survey;

/// A result of a whole system has hundreds of modules, and the table lists them all.
const MAX_MODULE_WARNINGS: usize = 8;

pub struct Resolver {
    search: Search,
    client: Option<Client>,
}

/// The best files of one build.
#[derive(Default)]
struct Files {
    code: Option<(PathBuf, Binary)>,
    /// Only if it tells more than `code`.
    debug: Option<(PathBuf, Binary)>,
}

impl Files {
    fn best(&self) -> Option<&(PathBuf, Binary)> {
        self.debug.as_ref().or(self.code.as_ref())
    }

    fn level(&self) -> DebugLevel {
        (self.best()).map_or(DebugLevel::Stripped, |(_, file)| file.debug_level())
    }
}

/// `option` is how the user gave them.
pub fn check_debug_dirs(option: &str, places: &[PathBuf]) -> Result<(), Problem> {
    places.iter().try_for_each(|place| {
        place.metadata().map(drop).map_err(|error| {
            let what = format!("cannot read {option} {}: {error}", place.display());
            Problem::new(what, "name a directory that has debug files under it").with_status(USAGE)
        })
    })
}

impl Resolver {
    /// With no time for downloads, no server is asked.
    pub fn new(debug_dirs: &[PathBuf], download_time: Option<Duration>) -> Self {
        // Caught, the signal of `ulimit -f` leaves a write error like any other.
        #[cfg(unix)]
        let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default());
        let listed = env::var_os("PITOT_DEBUG_DIRS").unwrap_or_default();
        let places: Vec<_> =
            (debug_dirs.iter().cloned().chain(env::split_paths(&listed))).collect();
        Self {
            search: Search::new(&places),
            client: download_time.and_then(Client::from_environment),
        }
    }

    /// Names the result at `path`, in place.
    pub fn resolve(&mut self, path: &Path) -> Result<Resolved, Problem> {
        if path.is_file() {
            pitot_result::Located::at(path)?;
            return Err(refuse_pack(path));
        }
        let result = StoredResult::open(path)?;
        if result.is_packed() {
            return Err(refuse_pack(path));
        } else if result.is_being_recorded() {
            return Err(Error::BeingRecorded(result.path).into());
        }
        let survey = Survey::of(&result);
        let mut builds: Vec<_> = survey.builds.into_values().collect();
        builds.retain(|build| !build.addresses.is_empty());
        // The time for downloads goes first to what matters most.
        builds.sort_by_cached_key(|build| Reverse(samples(build)));
        let (mut modules, mut of_modules) = (Vec::new(), Vec::new());
        for build in builds {
            modules.push(self.resolve_build(&result, build, survey.samples, &mut of_modules)?);
        }
        if of_modules.len() > MAX_MODULE_WARNINGS {
            let more = of_modules.drain(MAX_MODULE_WARNINGS - 1..).count();
            let warning = diagnostic!(MoreWarnings, "there were {more} more such warnings", more);
            of_modules.push(warning.with_help("--format json has every module's build id"));
        }
        let mut warnings = survey.damage;
        warnings.append(&mut self.search.warnings);
        (self.client.iter_mut()).for_each(|client| warnings.append(&mut client.warnings));
        warnings.extend(of_modules);
        Ok(Resolved {
            path: result.path,
            modules,
            warnings,
        })
    }

    fn resolve_build(
        &mut self,
        result: &StoredResult,
        mut build: SampledBuild,
        total_samples: u64,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<ModuleOutcome, Problem> {
        let files = match build.module.build_key() {
            Some(_) => self.obtain(&build),
            None => Files::default(),
        };
        let found = self.verdict(&build.module, &files);
        let source = files.best().map(|(path, _)| path.clone());
        let mut changed = 0;
        if let Some(binary) = self.assemble(&build.module, files, warnings) {
            let (late, problems) = name_late(&build, binary, total_samples);
            let warning = |problem: String| diagnostic!(ModuleUnreadable, "{problem}", problem);
            warnings.extend(problems.into_iter().map(warning));
            changed = late.names.len() as u64;
            for (address, name) in &late.names {
                (build.addresses.entry(*address)).and_modify(|known| known.name = name.clone());
            }
            if changed > 0 {
                (result.add_names(&build.module, late)).map_err(unwritable)?;
            }
        }
        let details = || build.addresses.values().map(|known| known.name.detail());
        let outcome = ModuleOutcome {
            samples: samples(&build),
            addresses: build.addresses.len() as u64,
            named: details().filter(|&(_, functions)| functions > 0).count() as u64,
            with_lines: details().filter(|&(has_line, _)| has_line).count() as u64,
            changed,
            source: source.filter(|_| changed > 0),
            module: build.module,
        };
        warnings.extend(outcome.shortfall(&found, self.client.is_some()));
        Ok(outcome)
    }

    /// A server is asked only for what neither the result nor this machine has.
    fn obtain(&mut self, build: &SampledBuild) -> Files {
        let module = &build.module;
        let mut files = self.local_files(module);
        // Stubs and assembly have no lines in the best of builds.
        let details = || build.addresses.values().map(|known| known.name.detail());
        let is_named = details().all(|(_, functions)| functions > 0)
            && 2 * details().filter(|&(has_line, _)| has_line).count() >= build.addresses.len();
        if is_named || module.build_id.is_empty() {
            return files;
        }
        let needs_code = module.kind == ModuleKind::Unreadable && files.code.is_none();
        if needs_code && self.fetch(&module.build_id, "executable", module) {
            files = self.local_files(module);
        }
        if files.level() < DebugLevel::Lines && self.fetch(&module.build_id, "debuginfo", module) {
            files = self.local_files(module);
        }
        files
    }

    fn fetch(&mut self, id: &[u8], kind: &str, module: &Module) -> bool {
        (self.client.as_mut()).is_some_and(|client| client.fetch(id, kind, &module.name()))
    }

    fn local_files(&self, module: &Module) -> Files {
        let (mut code, mut debug): (Vec<_>, Vec<_>) =
            (self.search.of_module(module).into_iter()).partition(|(_, file)| file.has_code());
        let rank = |(_, file): &(PathBuf, Binary)| Reverse(file.debug_level());
        code.sort_by_key(rank);
        let code = code.into_iter().next();
        // Without a build id, its debug link is the only proof.
        let linked = |(path, _): &(PathBuf, Binary)| {
            let binary = Binary::open(path).ok()?;
            let binary = binary.with_debug_dirs(self.search.directories());
            let path = binary.debug_path()?;
            Some((path.into(), Binary::open(path).ok()?))
        };
        debug.extend(code.as_ref().and_then(linked));
        let own = (code.as_ref()).map_or(DebugLevel::Stripped, |(_, file)| file.debug_level());
        let debug = debug
            .into_iter()
            .filter(|(_, file)| file.debug_level() > own);
        Files {
            debug: debug.min_by_key(rank),
            code,
        }
    }

    fn verdict(&self, module: &Module, files: &Files) -> Found {
        match (&files.code, &files.debug) {
            (None, Some((path, _))) if module.kind == ModuleKind::Unreadable => {
                Found::OnlyDebugFile(path.clone())
            }
            _ if files.level() > DebugLevel::Stripped => Found::Symbols,
            _ => (self.search.namesake(module))
                .map_or(Found::Nothing, |path| Found::OtherBuild(path.into())),
        }
    }

    fn assemble(
        &mut self,
        module: &Module,
        files: Files,
        warnings: &mut Vec<Diagnostic>,
    ) -> Option<Binary> {
        let mut directories = self.search.directories();
        let (path, best) = files.best()?;
        directories.extend(path.parent().map(Path::to_owned));
        if let Some(id) = best.shared_build_id() {
            let found = self.search.with_id(&id);
            if found.is_empty() {
                self.fetch(&id, "debuginfo", module);
            }
            let beside = found.iter().filter_map(|(path, _)| path.parent());
            directories.extend(beside.map(Path::to_owned));
        }
        let binary = match (files.code, files.debug) {
            (Some((_, code)), Some((_, debug))) => code.with_debug_file(debug),
            (Some((_, code)), None) => code,
            (None, debug) => Binary::from_debug_file(debug?.1, &module.name())
                .map_err(|error| warnings.push(diagnostic!(ModuleUnreadable, "{error}", error)))
                .ok()?,
        };
        Some(binary.with_debug_dirs(directories))
    }
}

fn samples(build: &SampledBuild) -> u64 {
    (build.addresses.values().map(|known| known.leaf_samples)).sum()
}

fn refuse_pack(path: &Path) -> Problem {
    Problem::new(
        Error::Packed(path.into()).to_string(),
        "give -o FILE for a new pack that has the names",
    )
}

fn unwritable(error: Error) -> Problem {
    Problem::new(
        error.to_string(),
        "the result is still whole; make room or permission there, or give -o to name a copy elsewhere",
    )
}
