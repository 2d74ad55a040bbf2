//! The values of perf's options, as pitot's options.

/// An error is pitot's way.
pub type Translate = fn(&str) -> Result<Vec<String>, &'static str>;
type Translated = Result<Vec<String>, &'static str>;

const MAX_CPUS: usize = 8192;

/// perf's sort keys, each with pitot's key. A key for the order alone has none.
const SORT_KEYS: [(&str, Option<&str>); 14] = [
    ("sym", Some("function")),
    ("symbol", Some("function")),
    ("dso", Some("module")),
    ("comm", Some("program")),
    ("pid", Some("thread")),
    ("tid", Some("thread")),
    ("tgid", Some("process")),
    ("cpu", Some("cpu")),
    ("socket", Some("socket")),
    ("srcline", Some("line")),
    ("srcfile", Some("file")),
    ("overhead", None),
    ("period", None),
    ("sample", None),
];

fn one(option: &str, value: &str) -> Translated {
    Ok(vec![format!("{option}={value}")])
}

/// A comma among a function's parameters or template arguments divides nothing.
pub fn each(option: &str, list: &str) -> Vec<String> {
    let (mut depth, mut before) = (0u32, String::new());
    let divides = |c: char| {
        let is_operator = (before.trim_end_matches(['<', '>', '=', '-'])).ends_with("operator");
        before.push(c);
        match c {
            '<' | '>' if is_operator => {}
            '(' | '<' => depth += 1,
            ')' | '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0
    };
    let name = |name: &str| match name {
        "[kernel.kallsyms]" => format!("{option}=[kernel]"),
        _ => format!("{option}={name}"),
    };
    list.split(divides).map(name).collect()
}

pub fn delay(ms: &str) -> Translated {
    match ms.parse::<u32>() {
        Ok(_) => one("--delay", &format!("{ms}ms")),
        Err(_) if ms == "-1" => Ok(vec!["--paused".into()]),
        Err(_) => {
            Err("--delay and --duration choose one range, and `pitot control` pauses and resumes")
        }
    }
}

pub fn frequency(hz: &str) -> Translated {
    if hz != "max" {
        return one("--frequency", hz);
    }
    let most = std::fs::read_to_string("/proc/sys/kernel/perf_event_max_sample_rate");
    one("--frequency", most.map_err(|_| "give a number")?.trim())
}

/// `dwarf` asks for whole stacks without frame pointers, which pitot's default gives best.
pub fn call_graph(mode: &str) -> Translated {
    let mut words = mode.split(',');
    match (words.next(), words.next()) {
        (Some("fp"), _) => one("--stacks", "fp"),
        (Some("no" | "none"), _) => one("--stacks", "none"),
        (Some("dwarf"), Some(size)) if size.parse::<u32>().is_ok() => one("--stack-size", size),
        (Some("dwarf"), _) => Ok(Vec::new()),
        _ => {
            Err("leave it out: pitot finds whole stacks by default, with or without frame pointers")
        }
    }
}

pub fn branch_filter(kinds: &str) -> Translated {
    match kinds
        .split(',')
        .all(|kind| ["any", "u", "k"].contains(&kind))
    {
        true => Ok(vec!["--branches".into()]),
        false => Err("--branches records branches of every kind, in the modes of its event"),
    }
}

pub fn separator(separator: &str) -> Translated {
    match separator {
        "," => one("--format", "csv"),
        _ => Err("--format csv divides its fields by commas, and quotes what needs it"),
    }
}

pub fn cpus(list: &str) -> Translated {
    let cpus = pitot_events::numbers_in(list).filter(|all| (1..=MAX_CPUS).contains(&all.len()));
    match cpus {
        Some(cpus) => Ok(cpus.iter().map(|cpu| format!("--cpu={cpu}")).collect()),
        // The parser says what is wrong with it.
        None => one("--cpu", list),
    }
}

/// `-p` takes a thread's process.
pub fn threads(list: &str) -> Translated {
    Ok([each("--pid", list), each("--thread", list)].concat())
}

pub fn time(range: &str) -> Translated {
    let (since, until) = range.split_once(',').unwrap_or((range, ""));
    if range.contains(['%', ' ']) {
        return Err("--since and --until take seconds from the start of the run, or marks");
    }
    let ends = [("--since", since), ("--until", until)].into_iter();
    let given = ends.filter(|(_, time)| !time.is_empty());
    Ok(given
        .map(|(option, time)| format!("{option}={time}"))
        .collect())
}

pub fn part_of_function(part: &str) -> Translated {
    let escape = |part: String, c| part.replace(c, &format!("\\{c}"));
    let part = ['*', '?', '['].into_iter().fold(part.into(), escape);
    one("--function", &format!("*{part}*"))
}

/// Absent unless all are perf's keys.
fn keys(list: &str) -> Option<Vec<&'static str>> {
    let find = |name: &str| Some(SORT_KEYS.iter().find(|(own, _)| *own == name)?.1);
    let keys = Option::<Vec<_>>::from_iter(list.split(',').map(|name| find(name.trim())))?;
    Some(keys.into_iter().flatten().collect())
}

/// pitot's own `--sort` takes an event or a metric.
pub fn sort(list: &str) -> Translated {
    let has_some = list
        .split(',')
        .any(|name| keys(name).is_some() || name == "parent");
    match keys(list) {
        Some(keys) if keys.is_empty() => Ok(Vec::new()),
        Some(keys) => one("--by", &keys.join(",")),
        None if has_some => Err(
            "`pitot report --help` lists the keys of --by; --sort takes an event, a metric or `total`",
        ),
        None => one("--sort", list),
    }
}

/// A function's row has its module too.
pub fn sort_of_diff(list: &str) -> Translated {
    let keys = keys(list).unwrap_or_default();
    match keys.contains(&"function") && keys.iter().all(|key| ["function", "module"].contains(key))
    {
        true => Ok(Vec::new()),
        false => Err(
            "a row is a function; --module, --thread and the other filters narrow the comparison",
        ),
    }
}

pub fn sort_of_top(list: &str) -> Translated {
    match keys(list).as_deref() {
        Some(["program" | "process"]) => one("--by", "process"),
        Some([key @ ("module" | "thread")]) => one("--by", key),
        _ => sort_of_diff(list).map_err(|_| "--by takes one of function, module, thread and process; Enter on any other row shows its functions"),
    }
}

pub fn computation(kind: &str) -> Translated {
    match kind {
        "delta" | "delta-abs" | "ratio" => Ok(Vec::new()),
        _ => Err("each row has both counts, their difference and its percentage"),
    }
}

/// Whether a word after `report -g` is its value, and not a result.
pub fn is_graph(word: &str) -> bool {
    let first = word.split(',').next().unwrap_or_default();
    let kinds = [
        "graph", "flat", "fractal", "folded", "none", "caller", "callee",
    ];
    kinds.contains(&first) || (first.parse::<f64>().is_ok() && !std::path::Path::new(word).exists())
}

pub fn graph(style: &str) -> Translated {
    let has = |wanted: &str| style.split(',').any(|word| word == wanted);
    if has("none") {
        return Ok(Vec::new());
    } else if has("folded") || has("flat") {
        return Err("`pitot export --to folded` has a line for each stack");
    } else if has("callee") {
        return Err("--callers FUNCTION shows who calls a function");
    }
    let least = style.split(',').find(|word| word.parse::<f64>().is_ok());
    let least = least.map(|percent| format!("--min-percent={percent}"));
    Ok(["--tree".into()].into_iter().chain(least).collect())
}
