//! `-strategy`: rules of the form `PROGRAM:ITSELF:ITS_CHILDREN`, each `trace` or `notrace`.

use pitot_report::problem::Problem;

use super::options::Options;

/// The names of the processes to leave out.
pub fn skipped_processes(options: &Options) -> Result<Vec<String>, Problem> {
    let mut names = Vec::new();
    for rule in options.list("strategy") {
        let parts = Vec::from_iter(rule.rsplitn(3, ':'));
        match parts[..] {
            ["trace", "trace", _] => {}
            ["trace", "notrace", program] if !program.is_empty() => {
                names.extend(program.rsplit('/').next().map(String::from));
            }
            ["trace" | "notrace", "trace" | "notrace", _] => {
                return Err(Problem::new(
                    format!(
                        "pitot cannot do -strategy {rule}: it follows every child, and leaves out processes only by name"
                    ),
                    "write NAME:notrace:trace for each one to leave out, or report with `-filter process=NAME`",
                ));
            }
            _ => {
                return Err(Problem::new(
                    format!("-strategy cannot be `{rule}`"),
                    "it takes a list such as :trace:trace,sh:notrace:trace",
                ));
            }
        }
    }
    Ok(names)
}
