//! Files from perf 3.2 to 6.16, on 32-bit x86, Arm and hybrid CPUs.

use pitot_testing::{Ran, Sandbox, sandbox, shared_data};

use crate::{rows, totals};

fn import_public(sandbox: &Sandbox, name: &str) -> Ran {
    let path = shared_data("perf-data").join(name);
    sandbox
        .pitot(&["import", path.to_str().unwrap(), "-o", name])
        .ok()
}

/// The others were sampled at a frequency under Intel's older driver.
fn has_true_periods(name: &str) -> bool {
    ["throttle", "weight_struct", "hw_and_sw", "compressed.pipe"]
        .iter()
        .any(|part| name.contains(part))
}

#[test]
#[ignore = "needs the public test data"]
fn a_short_recording_has_no_more_cycles_than_fit_in_its_time() {
    let sandbox = sandbox!();
    let name = "quipper-hybrid_topology.data";
    import_public(&sandbox, name);
    let cycles = sandbox.report(&[name]).0["events"][0]["count"].as_f64();
    let seconds = sandbox.json(&["info", name])["runs"][0]["seconds"].as_f64();
    let gigahertz = cycles.unwrap() / seconds.unwrap() / 1e9;
    // The CPU is an i7-1365U.
    assert!((1.8..=5.2).contains(&gigahertz), "{gigahertz}");
}

#[test]
#[ignore = "needs the public test data"]
fn every_file_has_the_totals_in_its_index() {
    let sandbox = sandbox!();
    let index = std::fs::read_to_string(shared_data("perf-data/index.tsv")).unwrap();
    let lines: Vec<Vec<&str>> = index
        .lines()
        .skip(1)
        .map(|line| line.split('\t').collect())
        .collect();
    assert!(lines.len() >= 14);
    for line in lines {
        import_public(&sandbox, line[0]);
        let report = sandbox.report(&[line[0]]);
        let mut totals = totals(&report);
        totals
            .retain(|total| !total.starts_with("load-latency ") && !total.starts_with("recorded-"));
        assert_eq!(report.status(), "complete", "{}", line[0]);
        let perfs: Vec<_> = line[1].split(' ').collect();
        assert_eq!(totals.len(), perfs.len(), "{}", line[0]);
        for (total, perfs) in totals.iter().zip(perfs) {
            let [own, perfs] = [total.rsplit(' ').next().unwrap(), perfs]
                .map(|figures| figures.split_once('/').unwrap());
            let compared = |(samples, count)| (samples, has_true_periods(line[0]).then_some(count));
            assert_eq!(compared(own), compared(perfs), "{}", line[0]);
        }
        assert!(!report.warnings().contains("malformed"), "{}", line[0]);
    }
}

#[test]
#[ignore = "needs the public test data and perf"]
fn samples_fall_in_the_modules_where_perf_puts_them() {
    let sandbox = sandbox!();
    for name in [
        "quipper-callgraph-3.8.data",
        "quipper-remmap-3.2.data",
        "quipper-i686-3.4.data",
    ] {
        import_public(&sandbox, name);
        let mut perf = sandbox.command("perf");
        perf.args(["script", "-f", "-G", "-F", "event,ip,dso", "-i"])
            .arg(shared_data("perf-data").join(name));
        let mut wanted = std::collections::BTreeMap::<String, u64>::new();
        for line in Ran::of(&mut perf)
            .ok()
            .stdout
            .lines()
            .filter(|line| line.contains("cycles"))
        {
            let module = line
                .trim_end_matches(')')
                .rsplit(['/', '('])
                .next()
                .unwrap();
            let is_kernel =
                module.starts_with("[kernel") || module.ends_with(".ko") || module == "vmlinux";
            *wanted
                .entry(if is_kernel { "[kernel]" } else { module }.into())
                .or_default() += 1;
        }
        let mut wanted: Vec<_> = wanted
            .iter()
            .map(|(module, samples)| format!("{module} {samples}"))
            .collect();
        wanted.sort();
        assert_eq!(
            rows(&sandbox.report(&[name, "--by", "module"]), "module"),
            wanted,
            "{name}"
        );
    }
}
