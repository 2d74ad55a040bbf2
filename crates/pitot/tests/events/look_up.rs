//! Finding, explaining and encoding events with nothing installed.

use pitot_testing::{User, sandbox};

use crate::events;

const SANDY_BRIDGE_EP: &str = "--cpu-model GenuineIntel-6-2D";
const REMOTE_HITM: &str = "OFFCORE_RESPONSE.DEMAND_DATA_RD.LLC_MISS.REMOTE_HITM";

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs an x86-64 build host")]
fn snoops_between_sockets_are_found_from_a_laptop() {
    let sandbox = sandbox!();
    let on_server = |arguments: &str| events(&sandbox, &format!("{arguments} {SANDY_BRIDGE_EP}"));
    assert_eq!(
        on_server("SNOOP_RESPONSE.HIT").exits(1).stderr,
        format!(
            "error: SNOOP_RESPONSE.HIT is not an event on this CPU (Sandy Bridge-EP, GenuineIntel-6-2D)
  note: it exists on Nehalem and Westmere
  help: for snoops between sockets, try
          {REMOTE_HITM}
          OFFCORE_RESPONSE.DEMAND_DATA_RD.LLC_MISS.REMOTE_HIT_FORWARD
        `pitot events snoop` lists more
"
        )
    );
    let found = on_server("snoop --format json").ok().json();
    assert_eq!(found["events"][0]["name"], REMOTE_HITM);
    assert!(found["events"].as_array().unwrap().len() > 20);
    on_server(&REMOTE_HITM.to_lowercase())
        .ok()
        .prints("config 0x1b7, config1 0x107fc00001")
        .prints("general 0-3, and the register 0x1a6 or 0x1a7")
        .prints("100,003")
        .prints("Intel's table for Sandy Bridge-EP");
}

#[test]
fn offcore_events_are_built_decoded_and_checked() {
    let sandbox = sandbox!();
    let encode = |event: &str| events(&sandbox, &format!("encode {event} {SANDY_BRIDGE_EP}"));
    let built = encode("OFFCORE_RESPONSE_0:DMND_DATA_RD:LLC_MISS_REMOTE:HITM --format json")
        .ok()
        .json();
    let encoding = &built["encodings"][0];
    assert_eq!(
        [&encoding["pmu"], &encoding["config"], &encoding["config1"]],
        ["cpu", "0x1b7", "0x107f800001"]
    );
    assert_eq!(built["schema"], 1);
    encode("OFFCORE_RESPONSE")
        .ok()
        .prints("LLC_MISS_REMOTE")
        .says("OFFCORE_RESPONSE_0:BIT");
    encode("OFFCORE_RESPONSE:offcore_rsp=0x10002")
        .ok()
        .prints("demand read for ownership");
    encode("0x107FC00001")
        .ok()
        .prints("DEMAND_DATA_RD.LLC_MISS.REMOTE_HITM");
    encode("OFFCORE_RESPONSE_0:DMND_DATA_RD:HITM")
        .exits(1)
        .says("would count nothing");
}

#[test]
fn a_hybrid_cpu_has_an_encoding_for_each_core_type() {
    let csv = events(
        &sandbox!(),
        "--cpu-model GenuineIntel-6-97 encode UOPS_ISSUED.ANY --format csv",
    );
    csv.ok()
        .prints("cpu_core,0x1ae,0x0,")
        .prints("cpu_atom,0xe,0x0,");
}

#[test]
fn an_event_says_whether_it_opens_here() {
    let sandbox = sandbox!(User::Unprivileged);
    let opens = |event: &str| {
        events(&sandbox, &format!("{event} --format json"))
            .ok()
            .json()["events"][0]["opens"]
            .clone()
    };
    assert_eq!(opens("page-faults"), true);
    assert_eq!(opens("mem:0x1000/8:w:u"), true);
    assert_eq!(opens("mem:0xffffffffff000000/8:w:u"), false);
    assert!(opens("Clockticks --cpu-model GenuineIntel-15-2").is_null());
}

#[test]
fn lists_obey_the_limit_and_wrong_input_gets_its_cause() {
    let sandbox = sandbox!();
    let limited = events(&sandbox, "L2_* --cpu-model core2 --limit 3 --format csv").ok();
    assert_eq!(limited.says("more match").stdout.lines().count(), 4);
    events(&sandbox, "page-fualts")
        .exits(1)
        .says("did you mean page-faults?");
    let tracepoints = events(&sandbox, "sched:");
    assert!(
        tracepoints.stdout.contains("sched:sched_switch")
            || tracepoints.stderr.contains("tracepoint")
    );
    events(&sandbox, "no such words")
        .exits(1)
        .says("no event matches");
    events(&sandbox, "--cpu-model Intel-6")
        .exits(2)
        .says("GenuineIntel-6-2D");
    events(&sandbox, "encode cycles,faults")
        .exits(2)
        .says("one at a time");
    events(&sandbox, "--cpu-model zen3 --event-tables nowhere")
        .exits(1)
        .says("nowhere");
}

#[test]
fn no_fetch_is_advised_where_the_vendor_publishes_nothing() {
    let ran = events(&sandbox!(), "L2_LINES_IN --cpu-model core2");
    assert!(!ran.ok().says("publishes no table").stderr.contains("fetch"));
}
