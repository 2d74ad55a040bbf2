//! Gets a CPU's tables into the cache.

use pitot_events::{
    Catalogue, CpuModel, TableDirectory, TableServer, TableStore, default_cache, public_home,
};
use pitot_export::printable;
use pitot_report::output::{self, Format, SCHEMA};
use pitot_report::problem::Problem;
use pitot_report::{message, numbers};
use pitot_result::diagnostic;
use serde_json::json;

/// `from` is a URL or a directory, in place of the tables' home.
pub fn fetch(cpu: Option<CpuModel>, from: Option<&str>, format: Format) -> Result<(), Problem> {
    let catalogue = Catalogue::for_cpu(cpu, None);
    let cpu = catalogue.cpu().ok_or_else(|| {
        Problem::new(
            "cannot tell which CPU this machine has",
            "name the CPU with --cpu-model",
        )
    })?;
    let cache = default_cache().ok_or_else(|| {
        Problem::new(
            "there is no home directory to keep the tables in",
            "set XDG_CACHE_HOME",
        )
    })?;
    let from = from.unwrap_or(public_home(cpu));
    let store: Box<dyn TableStore> = match from.strip_prefix("file://") {
        None if from.contains("://") => Box::new(TableServer::at(from)),
        path => Box::new(TableDirectory(path.unwrap_or(from).into())),
    };
    message::note(&format!(
        "fetching the tables for {} from {from}",
        cpu.title()
    ));
    let fetched = pitot_events::fetch(&*store, cpu, &cache).map_err(|mut error| {
        if error.help.is_empty() {
            error.help.push(
                "with no network, bring a copy of the tables and give it with --from DIR".into(),
            );
        }
        error
    })?;
    let absent = fetched.absent.iter().map(|file| {
        diagnostic!(
            TablesIncomplete,
            "{file} is in the mapfile, but was not there",
            file
        )
    });
    message::warnings(&Vec::from_iter(absent));

    let (directory, files, events) = (
        fetched.directory.display().to_string(),
        fetched.files,
        fetched.events,
    );
    output::to_stdout(|out| match format {
        Format::Table => {
            let events = numbers::grouped(events as u64);
            writeln!(out, "{events} events are now in {}", printable(&directory))
        }
        Format::Csv => {
            let row = vec![
                json!(cpu.to_string()),
                json!(directory),
                json!(files),
                json!(events),
            ];
            output::write_csv(["cpu", "directory", "files", "events"], [row], out)
        }
        Format::Json => output::write_json(
            &json!({"schema": SCHEMA, "cpu": cpu.to_string(), "directory": directory, "files": files, "events": events}),
            out,
        ),
    })
}
