//! `pitot events fetch`, always from a server or a directory of the test's own.

use std::fs;

use pitot_events::Catalogue;
use pitot_testing::{Ran, Sandbox, sandbox, shared_data};

use crate::server::{Answer, body, intel_site, kernel_site, serve};
use crate::{bare, events};

const NEW_CPU: &str = "GenuineIntel-6-FE";

fn fetch(sandbox: &Sandbox, cpu: &str, from: &str) -> Ran {
    Ran::of(&mut bare(
        sandbox,
        &["events", "fetch", "--cpu-model", cpu, "--from", from],
    ))
}

fn encode(sandbox: &Sandbox, cpu: &str, event: &str) -> Ran {
    events(sandbox, &format!("encode {event} --cpu-model {cpu}"))
}

fn metric_files(sandbox: &Sandbox, cpu: &str) -> usize {
    fs::create_dir_all(sandbox.path("root")).unwrap();
    let _ = fs::remove_file(sandbox.path("root/cache"));
    std::os::unix::fs::symlink(
        sandbox.path("cache/pitot/events"),
        sandbox.path("root/cache"),
    )
    .unwrap();
    let catalogue = Catalogue::for_cpu(cpu.parse().ok(), None).under_root(sandbox.path("root"));
    catalogue.metric_files().unwrap().len()
}

#[test]
fn fetched_tables_serve_a_cpu_that_is_newer_than_pitot() {
    let sandbox = sandbox!();
    encode(&sandbox, NEW_CPU, "NEW.THING")
        .exits(1)
        .says("pitot events fetch");
    fetch(&sandbox, NEW_CPU, &serve(intel_site("0x11")))
        .ok()
        .prints("2 events");
    encode(&sandbox, NEW_CPU, "NEW.THING").ok().prints("0x211");
    encode(&sandbox, NEW_CPU, "UNC_M_NEW")
        .ok()
        .prints("uncore_imc");
    assert_eq!(metric_files(&sandbox, NEW_CPU), 1);

    fetch(&sandbox, NEW_CPU, &serve(intel_site("0x12"))).ok();
    fetch(&sandbox, "AuthenticAMD-29-1", &serve(kernel_site())).ok();
    encode(&sandbox, NEW_CPU, "NEW.THING").ok().prints("0x212");
    encode(&sandbox, "AuthenticAMD-29-7", "new_thing")
        .ok()
        .prints("0x1000000d0");
}

#[test]
fn a_failed_fetch_leaves_the_cache_as_it_was() {
    let sandbox = sandbox!();
    fetch(&sandbox, NEW_CPU, &serve(intel_site("0x11"))).ok();
    for (path, answer, cause) in [
        ("/NEW/uncore.json", Answer::CutShort, "NEW/uncore.json"),
        ("/NEW/uncore.json", Answer::Status(503), "HTTP status 503"),
        (
            "/NEW/uncore.json",
            body("<html>Log in</html>"),
            "NEW/uncore.json:1:1",
        ),
        ("/NEW/metrics.json", body("{"), "NEW/metrics.json:1"),
        ("/NEW/core.json", Answer::Status(404), "which is not there"),
        (
            "/NEW/core.json",
            body(&" ".repeat(65 << 20)),
            "larger than 64 MiB",
        ),
        (
            "/mapfile.csv",
            body("GenuineIntel-6-FE,V1,../up.json,core"),
            "mapfile.csv:1",
        ),
        (
            "/mapfile.csv",
            body("GenuineIntel-6-FD,V1,a.json,core"),
            "does not list that CPU",
        ),
    ] {
        let mut site = intel_site("0x12");
        site.insert(path, answer);
        fetch(&sandbox, NEW_CPU, &serve(site))
            .exits(1)
            .says(cause)
            .says("help:");
        encode(&sandbox, NEW_CPU, "NEW.THING").ok().prints("0x211");
        assert_eq!(
            fs::read_dir(sandbox.path("cache/pitot/events"))
                .unwrap()
                .count(),
            1
        );
    }
}

#[test]
fn without_curl_a_directory_still_serves() {
    let sandbox = sandbox!();
    fs::create_dir_all(sandbox.path("copy/NEW")).unwrap();
    for (path, answer) in intel_site("0x11") {
        if let Answer::Body(text) = answer {
            fs::write(sandbox.path(format!("copy{path}")), text).unwrap();
        }
    }
    let from = |source: &str| {
        let mut command = bare(
            &sandbox,
            &["events", "fetch", "--cpu-model", NEW_CPU, "--from", source],
        );
        Ran::of(command.env("PATH", sandbox.path("copy")))
    };
    from(&serve(intel_site("0x11")))
        .exits(1)
        .says("needs curl")
        .says("--from DIR");
    from("copy").ok();
    encode(&sandbox, NEW_CPU, "NEW.THING").ok().prints("0x211");
}

#[test]
#[ignore = "needs ../shared"]
fn the_vendors_tables_are_fetched_with_their_metrics() {
    let sandbox = sandbox!();
    for (cpu, tables, event, config) in [
        (
            "GenuineIntel-6-8F",
            "perfmon",
            "XQ.FULL_CYCLES",
            "0x100012d",
        ),
        (
            "GenuineIntel-6-97",
            "perfmon",
            "XQ.FULL_CYCLES",
            "0x100012d",
        ),
        ("AuthenticAMD-25-11", "pmu-events", "ls_ret_cpuid", "0x27"),
        ("0x410fd0c0", "pmu-events", "L1D_CACHE_INVAL", "0x48"),
    ] {
        encode(&sandbox, cpu, event).exits(1);
        fetch(&sandbox, cpu, shared_data(tables).to_str().unwrap()).ok();
        encode(&sandbox, cpu, event).ok().prints(config);
        assert!(metric_files(&sandbox, cpu) > 0, "{cpu}");
    }
}
