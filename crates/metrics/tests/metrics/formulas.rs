use pitot_metrics::{Evaluator, Input, quote};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const EVENTS: [&str; 6] = [
    "a",
    "b",
    "cache-misses:u",
    "cpu/event=0xb7,umask=1/",
    "X.Y:cmask=1",
    "mem:0x10/8:w",
];
const COUNTS: [f64; 6] = [6.0, 3.0, 10.0, 20.0, 30.0, 40.0];

fn value(formula: &str) -> Option<f64> {
    let evaluator = Evaluator::new(formula, &EVENTS).unwrap();
    Some(
        evaluator
            .estimate(|at| Input::exact(COUNTS[at]), 2.0)?
            .value,
    )
}

fn refusal(formula: &str) -> String {
    Evaluator::new(formula, &EVENTS).unwrap_err().to_string()
}

#[test]
fn formulas_have_their_usual_meaning() {
    for (formula, expected) in [
        ("a - b - 1", 2.0),
        ("a / b / 2", 1.0),
        ("a + b * 2", 12.0),
        ("-a * -b", 18.0),
        ("a-1", 5.0),
        ("a % 4", 2.0),
        ("1e3 + 2.5E-1 + 0x10 + .5", 1016.75),
        ("cache-misses:u/A", 10.0 / 6.0),
        ("'cpu/event=0xb7,umask=1/' + \"mem:0x10/8:w\"", 60.0),
        (r"cpu@event\=0xb7\,umask\=1@ / X.Y:cmask=1", 20.0 / 30.0),
        ("min(a, b) + MAX(a, b, 7)", 10.0),
        ("1 + a if a < b else 2 if b > 3 else 9", 9.0),
        ("(a >= 6) + (a <= 5) + (a == 6) + (a != 6) + (a > = 6)", 3.0),
        ("a > 1 & b > 5 | 0", 0.0),
        ("1 | 1 ^ 1", 1.0),
        ("a / #seconds + a / duration_time", 6.0),
        ("d_ratio(a, b) + d_ratio(a, b - 3)", 2.0),
        ("a if b else a / (b - 3)", 6.0),
    ] {
        assert_eq!(value(formula), Some(expected), "{formula}");
    }
}

#[test]
fn what_is_undefined_has_no_value() {
    for formula in [
        "a / (b - 3)",
        "0 / 0",
        "min(a / 0, 1)",
        "1 if a / 0 else 2",
        "a * 1e308 * 10",
        "a % 0",
    ] {
        assert_eq!(value(formula), None, "{formula}");
    }
}

#[test]
fn a_wrong_formula_says_where_and_why() {
    for (formula, expected) in [
        ("", "byte 1: expected an event"),
        ("a b", "byte 3: expected an operator, not `b`"),
        (
            "(a",
            "byte 3: expected an operator or `)`, but the formula ends",
        ),
        ("a if b", "expected `else`"),
        ("sqrt(a)", "`sqrt` is not a function"),
        ("a + 'b", "byte 5: this ' is never closed"),
        ("a × b", "'×' has no meaning"),
        ("1e999", "not a number"),
        ("c", "c is not among the events"),
        ("#smt_on", "known only when an analysis is chosen"),
    ] {
        assert!(refusal(formula).contains(expected), "{}", refusal(formula));
    }
}

#[test]
fn the_limits_hold_and_what_is_below_them_works() {
    let nested = |depth: usize| format!("{}a{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(value(&nested(100)), Some(6.0));
    for deep in [
        nested(101),
        "-".repeat(9999),
        "min(".repeat(9999),
        "a if b else ".repeat(9999),
    ] {
        assert!(refusal(&deep).contains("more than 100 deep"));
    }
    assert_eq!(value(&["a"; 4000].join("+")), Some(24000.0));
    assert!(refusal(&["a"; 6000].join("+")).contains("more than 5000"));
    assert!(refusal(&" ".repeat(300_000)).contains("longer than 256 KiB"));
}

/// Fully bracketed text, with the value that it must have.
pub fn formula_and_value(names: [&'static str; 2]) -> impl Strategy<Value = (String, f64)> {
    let leaf = prop_oneof![
        (0..2usize).prop_map(move |at| (names[at].to_owned(), COUNTS[at])),
        (-9..10).prop_map(|n| (format!("({n})"), f64::from(n))),
    ];
    leaf.prop_recursive(5, 40, 3, |inner| {
        (0..9, inner.clone(), inner.clone(), inner).prop_map(|(kind, (a, x), (b, y), (c, z))| {
            match kind {
                0 => (format!("({a} + {b})"), x + y),
                1 => (format!("({a} - {b})"), x - y),
                2 => (format!("({a} * {b})"), x * y),
                3 if y != 0.0 => (format!("({a} / {b})"), x / y),
                4 => (format!("min({a}, {b})"), x.min(y)),
                5 => (format!("({a} < {b})"), f64::from(x < y)),
                6 => (
                    format!("({a} if {b} else {c})"),
                    if y != 0.0 { x } else { z },
                ),
                7 => (format!("({a} & {b})"), f64::from(x != 0.0 && y != 0.0)),
                _ => (format!("(-{a})"), -x),
            }
        })
    })
}

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_random_formula_has_its_value((formula, expected) in formula_and_value(["a", "b"])) {
        prop_assert_eq!(value(&formula), Some(expected));
    }

    #[test]
    fn any_name_can_be_quoted(name in "(?s).{0,12}|if|ELSE|[a-c:=@\\\\'-]{1,6}") {
        let evaluator = Evaluator::new(&format!("{0} - {0}", quote(&name)), &[&name]).unwrap();
        prop_assert_eq!(evaluator.inputs(), [0]);
    }

    #[test]
    fn no_text_panics(text in "([ab()'\"\\\\#,.e0-9+*/<=@é -]|min| if | else |0x){0,16}") {
        if let Err(error) = Evaluator::new(&text, &EVENTS) {
            prop_assert_eq!(error.notes.len(), 1);
        }
    }

    #[test]
    fn an_estimate_is_finite_and_in_order(
        (formula, _) in formula_and_value(["a", "b"]),
        (count, period, share) in (prop::num::f64::ANY, prop::num::f64::ANY, -0.1..1.1),
        samples in 0..50u64,
    ) {
        let inputs = [Input::sampled(count, samples, period), Input::multiplexed(1e6, share, period)];
        let evaluator = Evaluator::new(&formula, &EVENTS).unwrap();
        if let Some(own) = evaluator.estimate(|at| inputs[at], 1.0) {
            prop_assert!(own.low.is_finite() && own.high.is_finite());
            prop_assert!(own.low <= own.value && own.value <= own.high, "{:?}", own);
        }
    }
}
