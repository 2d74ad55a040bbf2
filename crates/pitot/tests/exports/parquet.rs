//! DuckDB

use pitot_synthetic::NewPart;
use pitot_testing::{Ran, Sandbox, sandbox};
use serde_json::{Value, json};

use crate::{
    Figures, WAIT_EVENTS, add, codes, expect_reported, export, recorded, varied, with_waits, woken,
};

fn query(sandbox: &Sandbox, sql: &str) -> Value {
    let script = "import duckdb, json, sys; print(json.dumps(duckdb.sql(sys.argv[1]).fetchall()))";
    Ran::of(sandbox.command("python3").args(["-c", script, sql]))
        .ok()
        .json()
}

fn by_function(sandbox: &Sandbox, event: &str, weight: &str) -> Figures {
    let sql = format!(
        "select name, sum(if(name = function, {weight}, 0)), sum({weight})
         from (select *, unnest(list_distinct(stack)) as name from 's.parquet')
         where event = '{event}' group by name"
    );
    let mut figures = Figures::new();
    for row in query(sandbox, &sql).as_array().unwrap() {
        add(
            &mut figures,
            row[0].as_str().unwrap(),
            [1, 2].map(|column| row[column].as_u64().unwrap()),
        );
    }
    figures
}

#[test]
#[ignore = "needs DuckDB for Python"]
fn duckdb_sums_to_the_reports_figures() {
    for (sandbox, events) in [
        (varied(), &["cycles", "instructions"][..]),
        (recorded(), &["cpu-clock"]),
        (with_waits(), &WAIT_EVENTS[..2]),
    ] {
        export(&sandbox, "parquet", "s.parquet");
        for event in events {
            expect_reported(
                by_function(&sandbox, event, "1"),
                &sandbox,
                event,
                "samples",
            );
            expect_reported(
                by_function(&sandbox, event, "period"),
                &sandbox,
                event,
                "count",
            );
        }
    }
}

#[test]
#[ignore = "needs DuckDB for Python"]
fn each_column_holds_its_own_field_in_every_row_group() {
    let sandbox = sandbox!();
    NewPart::only_run(&sandbox.path("r"), &["cycles"], |run| {
        run.cpu = pitot_ingest::UNKNOWN_CPU;
        run.on(("sim|sim -n 2", 10), ("sim", 10))
            .add("main", 300_000);
        (run.time_us, run.cpu, run.period) = (1 << 40, 5, 77);
        run.on(("sim", 10), ("helper", 11))
            .add("[truncated];/lib/m.so!solve@m.c:4 > dot@dot.h:2", 1);
    });
    export(&sandbox, "parquet", "s.parquet");
    let last = json!([[
        1u64 << 40,
        null,
        1,
        "cycles",
        77,
        10,
        "sim",
        11,
        "helper",
        5,
        "dot",
        "m.so",
        "dot.h",
        2,
        "copy_exhausted",
        ["[truncated]", "solve", "dot"],
        1,
        "sim -n 2",
        "inlined"
    ]]);
    assert_eq!(
        query(
            &sandbox,
            "select * exclude (address, loop, depth, vector_bits, vector_share, trips, activity, region, frame, wait, object, waker) from 's.parquet' where tid = 11"
        ),
        last
    );
    assert_eq!(
        query(
            &sandbox,
            "select count(*), count(cpu), count(line) from 's.parquet'"
        ),
        json!([[300_001, 1, 1]])
    );
}

#[test]
#[ignore = "needs DuckDB for Python"]
fn a_wait_has_its_columns_and_the_file_has_the_diagnostics() {
    let sandbox = woken();
    export(&sandbox, "parquet", "s.parquet");
    let sql = "select wait, object, waker, count(*) from 's.parquet' group by all order by all";
    assert_eq!(
        query(&sandbox, sql),
        json!([
            ["lock", "table_lock", "release", 3],
            ["pipe", "fifo", "send", 2]
        ])
    );
    let sql = "select decode(value) from parquet_kv_metadata('s.parquet') where key = 'pitot.diagnostics'";
    let found: Value = serde_json::from_str(query(&sandbox, sql)[0][0].as_str().unwrap()).unwrap();
    assert_eq!(found[0]["code"], codes(&sandbox)[0]);
    assert_eq!(found, sandbox.report(&["r"]).0["diagnostics"]);
}

#[test]
#[ignore = "needs DuckDB for Python"]
fn a_sample_has_its_data_address_and_its_lines_verdict() {
    let sandbox = sandbox!();
    pitot_synthetic::write_shared_data(&sandbox.path("r"));
    export(&sandbox, "parquet", "s.parquet");
    let sql = "select data_address, data, field, count(*) from 's.parquet' where false_sharing group by all order by all";
    assert_eq!(
        query(&sandbox, sql),
        json!([
            [0x4040, "stats", "hits", 32],
            [0x4048, "stats", "misses", 24]
        ])
    );
}
