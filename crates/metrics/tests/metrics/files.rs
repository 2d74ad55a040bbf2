//! Users' own analyses.

use pitot_metrics::{Chosen, built_in_analyses, built_in_text};
use proptest::prelude::*;

use crate::formulas::{formula_and_value, seeded};
use crate::support::{Files, assert_says, catalogue, offline, shown, values};

fn choose(text: &str) -> Result<Chosen, String> {
    let files = Files::new(&[("mine.toml", text)]);
    offline(&catalogue("Ice Lake", None), &files.path("mine.toml"))
}

fn metric(formula: &str) -> String {
    format!("[[metric]]\nname = 'm'\nformula = \"{formula}\"\n")
}

const MINE: &str = r#"
events = ["page-faults:sa=10", ["NO_SUCH.EVENT", "cpu-clock"], "major-faults:name=slow"]
optional_events = ["NOR.THIS"]

[define]
kilobytes = "4 * faults"

[[metric]]
name = "Touched"
formula = "kilobytes / #seconds"

[[metric]]
name = "Slow"
formula = ["ex_ret_ops", "slow * cpi"]

[[metric]]
name = "Zen only"
formula = "ex_ret_ops"
optional = true
"#;

#[test]
fn a_file_gives_its_events_and_metrics() {
    for text in [
        MINE.to_owned(),
        format!("\u{feff}{}", MINE.replace('\n', "\r\n")),
    ] {
        let chosen = choose(&text).unwrap();
        let events = [
            "page-faults:sa=10",
            "cpu-clock",
            "major-faults:name=slow",
            "cycles",
            "instructions",
        ];
        assert_eq!(chosen.events, events);
        assert_eq!(
            shown(&chosen),
            [
                "Touched = 4 * page-faults / #seconds",
                "Slow = slow * (cycles / instructions)"
            ]
        );
        assert_says(&chosen.warnings[0].message, &["left out", "Zen only"]);
    }
}

#[test]
fn the_first_variant_that_fits_is_taken() {
    let variant =
        |cpu: &str, event: &str| format!("[[variant]]\ncpus = ['{cpu}']\ndefine.x = '{event}'\n");
    let text = metric("x")
        + &variant("Zen", "cycles")
        + &variant("ice lake", "ex_ret_ops")
        + &variant("GenuineIntel-6-7[DE]", "faults")
        + &variant("Ice Lake", "cs");
    assert_eq!(shown(&choose(&text).unwrap()), ["m = faults"]);
    let foreign = choose("cpus = ['Zen']\nevents = ['cycles']").unwrap_err();
    assert_says(&foreign, &["written for other CPUs"]);
}

#[test]
fn a_copy_of_a_built_in_analysis_measures_the_same() {
    for offer in built_in_analyses() {
        let copy = choose(built_in_text(&offer.name).unwrap()).unwrap();
        let original = offline(&catalogue("Ice Lake", None), &offer.name).unwrap();
        assert_eq!(
            (copy.events, copy.metrics),
            (original.events, original.metrics)
        );
    }
}

#[test]
fn a_fault_has_its_place_and_cause() {
    let doubling = (0..60).map(|n| format!("d{} = 'd{n} * d{n} + {n}'\n", n + 1));
    let doubling = format!(
        "{}[define]\nd0 = 'cycles'\n{}",
        metric("d60"),
        String::from_iter(doubling)
    );
    for (text, expected) in [
        (
            "event = []".to_owned(),
            &["mine.toml:1:1", "unknown field `event`"][..],
        ),
        (
            metric("cycles +* 2"),
            &["mine.toml:3:20", "expected an event"],
        ),
        (
            metric("cycels / instrucions"),
            &[
                "mine.toml:3:11: cycels",
                "cycles",
                "also unknown here: instrucions",
            ],
        ),
        (
            metric("cycles / #second"),
            &["#second is not a constant", "#seconds"],
        ),
        (
            metric("a") + "[define]\na = 'b'\nb = 'A'",
            &["defined by itself", "a needs b needs a"],
        ),
        (
            metric("cycles") + &metric("cs"),
            &["mine.toml:5:8", "defined twice"],
        ),
        (
            "[[metric]]\nname = 'IPC'".into(),
            &["mine.toml:2:8", "no formula"],
        ),
        (
            "events = ['cycles,cs']".into(),
            &["mine.toml:1:11", "not one event"],
        ),
        (String::new(), &["has no events"]),
        (doubling, &["too large"]),
        ("#".repeat(300_000), &["larger than 256 KiB"]),
    ] {
        assert_says(&choose(&text).unwrap_err(), expected);
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_formula_keeps_its_value_when_it_is_stored((formula, expected) in formula_and_value(["faults", "cs"])) {
        let chosen = choose(&format!("events = ['faults', 'cs']\n{}", metric(&formula))).unwrap();
        let value = values(&chosen, &[("faults", 6.0), ("cs", 3.0)])[0].1;
        prop_assert!((value - expected).abs() < 1e-5, "{} is not {}", value, expected);
    }

    #[test]
    fn no_damage_to_a_file_panics(at in 0..MINE.len(), cut in 0..9usize, new in "[\\[\\]\"'=.\n#é a-c]{0,3}") {
        let text = format!("{}{new}{}", &MINE[..at], &MINE[(at + cut).min(MINE.len())..]);
        match choose(&text) {
            Ok(chosen) => prop_assert!(!chosen.events.is_empty()),
            Err(message) => prop_assert!(message.contains("mine.toml"), "{}", message),
        }
    }
}

#[test]
fn a_small_file_cannot_ask_for_work_without_end() {
    let variants = metric("cycles") + &"[[variant]]\n".repeat(101);
    assert_says(&choose(&variants).unwrap_err(), &["more than 100 variants"]);

    let terms = String::from_iter((2..1500).map(|factor| format!("cycles * {factor} + ")));
    let mut text = format!("[define]\nlong = '{terms}1'\n");
    text.extend((0..400).map(|at| format!("d{at} = 'long'\n")));
    let asked = String::from_iter((0..400).map(|at| format!("'d{at} * absent', ")));
    text += &format!("[[metric]]\nname = 'm'\nformula = [{asked}]");
    assert_says(&choose(&text).unwrap_err(), &["1000000 terms"]);
}

#[test]
fn a_vendors_file_has_a_limit_on_rows() {
    let files = Files::new(&[("m.json", &format!("[{}{{}}]", "{},".repeat(50_000)))]);
    let refusal = offline(&catalogue("Ice Lake", None), &files.path("m.json")).unwrap_err();
    assert_says(&refusal, &["more than 50000 rows"]);
}
