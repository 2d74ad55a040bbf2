//! No secret of a command reaches a result, a pack, an export or the screen.

use std::fs;

use pitot_testing::{Sandbox, sandbox};

use super::{LOG, MANIFEST, files};

const SECRET: &str = "S3CRET";
/// The program kills the recorder the first time, and then shows what it was given.
const KILLED: &str = r#"API_KEY=S3CRET-env; export API_KEY
    $PITOT record -q -o r $OPTIONS -- sh -c 'echo "$@" > seen; mkdir once && sleep 0.2 && kill -KILL $PPID; true' \
        sh --passwXrd=S3CRET-1 $MORE; true"#;
const TWO_RUNS: &str =
    "--multi-run -e mem:0x1000:w,mem:0x1008:w,mem:0x1010:w,mem:0x1018:w,mem:0x1020:w";

/// A log's chunks, as their headers' words and their expanded payloads.
fn chunks(mut log: &[u8]) -> Vec<([u32; 7], Vec<u8>)> {
    let mut chunks = Vec::new();
    while !log.is_empty() {
        let words: [u32; 7] = std::array::from_fn(|at| u32::from_le_bytes(log.as_chunks().0[at]));
        let stored;
        (stored, log) = log[28..].split_at(words[3] as usize);
        chunks.push((words, zstd::decode_all(stored).unwrap()));
    }
    chunks
}

fn leaks(sandbox: &Sandbox, directory: &str) -> Vec<String> {
    let holds = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(SECRET);
    let mut files = files(&sandbox.path(directory));
    files.retain(|name, bytes| match name.ends_with(".log") {
        true => chunks(bytes).iter().any(|(_, payload)| holds(payload)),
        false => holds(bytes),
    });
    files.into_keys().collect()
}

fn edit_manifest(sandbox: &Sandbox, edit: impl Fn(&str) -> String) {
    let path = sandbox.path("r").join(MANIFEST);
    let file = edit(&fs::read_to_string(&path).unwrap());
    let json = file.split_once(r#""manifest":"#).unwrap().1;
    let json = json.strip_suffix('}').unwrap();
    let crc32 = crc32fast::hash(json.as_bytes());
    fs::write(path, format!(r#"{{"crc32":{crc32},"manifest":{json}}}"#)).unwrap();
}

/// Makes `r` a result that was stored with its secrets, by spelling `password` right in it.
fn unmask(sandbox: &Sandbox) {
    let spelt = |text: &str| text.replace("passwXrd", "password");
    edit_manifest(sandbox, spelt);
    let (path, mut log) = (sandbox.path("r").join(LOG), Vec::new());
    for (mut words, mut payload) in chunks(&fs::read(&path).unwrap()) {
        if words[1] <= 2 {
            payload = spelt(str::from_utf8(&payload).unwrap()).into();
        }
        // Those releases stored no command line for a process.
        if words[1] == 5 {
            while let Some(at) =
                (payload.windows(SECRET.len())).position(|it| it == SECRET.as_bytes())
            {
                payload[at..][..SECRET.len()].fill(b'x');
            }
        }
        let stored = zstd::bulk::compress(&payload, 3).unwrap();
        (words[3], words[5]) = (stored.len() as u32, crc32fast::hash(&stored));
        let header = Vec::from_iter(words[..6].iter().flat_map(|word| word.to_le_bytes()));
        log.extend(
            [
                &header[..],
                &crc32fast::hash(&header).to_le_bytes(),
                &stored,
            ]
            .concat(),
        );
    }
    fs::write(path, log).unwrap();
}

fn older_result() -> Sandbox {
    let sandbox = sandbox!();
    pitot_synthetic::NewPart::create(&sandbox.path("r"), None)
        .with(|manifest| {
            let words = ["app", "--passwXrd", "S3CRET-1", "input"];
            manifest.command.arguments =
                words.map(|it| pitot_result::OsText::Text(it.into())).into();
            manifest.journal.push(pitot_result::JournalEntry {
                unix_ms: 0,
                text: "the program was given S3CRET-1".into(),
            });
        })
        .run(&["cycles"], |run| {
            run.add("main;solve", 100).fail("S3CRET-1 was refused")
        })
        .finish();
    unmask(&sandbox);
    assert_eq!(leaks(&sandbox, "r"), [MANIFEST, LOG]);
    sandbox
}

#[test]
fn an_older_result_is_masked_wherever_it_goes() {
    let sandbox = older_result();
    let script = "set -e; mkdir out; $PITOT pack r -o r.zip; $PITOT unpack r.zip -o out
        for to in folded flamegraph pprof firefox parquet html; do
            $PITOT export r --to $to -o export.$to; zcat -f export.$to > out/$to
        done
        for command in 'info r' 'report r' list 'diff r r' 'doctor r'; do for format in table json; do
            $PITOT $command --format $format >> out/shown 2>&1 || true
        done; done
        cat out/shown";
    sandbox
        .shell(script)
        .ok()
        .prints("app --password '***' input")
        .prints("*** was refused");
    assert_eq!(leaks(&sandbox, "out"), [""; 0]);
    assert_eq!(sandbox.stacks(&["out/r"]), sandbox.stacks(&["r"]));
}

#[test]
fn damage_does_not_carry_a_secret_into_a_pack() {
    // A checksum of the manifest, of the log's first header, and of that chunk's payload.
    for (file, at) in [(MANIFEST, 10), (LOG, 25), (LOG, 30)] {
        let sandbox = older_killed();
        let path = sandbox.path("r").join(file);
        let mut bytes = fs::read(&path).unwrap();
        let start_size = 28 + u32::from_le_bytes(bytes.as_chunks().0[3]) as usize;
        bytes[at] ^= 1;
        fs::write(path, bytes).unwrap();
        sandbox
            .pitot(&["pack", "r", "-o", "r.zip"])
            .exits(1)
            .says("damaged");
        sandbox.pitot(&["unpack", "r.zip", "-o", "out"]).exits(1);
        assert_eq!(sandbox.stacks(&["out/r"]), sandbox.stacks(&["r"]));
        if file == LOG {
            let packed = fs::read(sandbox.path("out/r").join(LOG)).unwrap();
            assert!(packed[28..start_size].iter().all(|&byte| byte == 0));
        } else {
            assert_eq!(leaks(&sandbox, "out"), [""; 0]);
        }
    }
}

fn older_killed() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.shell(&KILLED.replace("$OPTIONS", "-e cpu-clock"));
    unmask(&sandbox);
    sandbox
}

fn killed(options: &str) -> Sandbox {
    let sandbox = sandbox!();
    let script = KILLED
        .replace("passwXrd", "password")
        .replace("$OPTIONS", options);
    sandbox.shell(&script.replace("$MORE", "https://me:S3CRET-2@db/ $API_KEY"));
    assert_eq!(leaks(&sandbox, "r"), [""; 0]);
    assert_ne!(leaks(&sandbox, ".state"), [""; 0]);
    sandbox
}

#[test]
fn retry_runs_the_whole_command_and_then_forgets_it() {
    for options in ["-e cpu-clock", TWO_RUNS] {
        let sandbox = killed(options);
        sandbox
            .shell("rm seen; $PITOT retry r && cat seen && $PITOT info r")
            .ok()
            .prints("--password=S3CRET-1 https://me:S3CRET-2@db/ S3CRET-env\n")
            .prints("'--password=***' 'https://me:***@db/' '***'");
        assert_eq!(leaks(&sandbox, "r"), [""; 0]);
        assert_eq!(files(&sandbox.path(".state")), [].into());
    }
}

#[test]
fn retry_never_runs_a_mask_and_takes_the_command_again() {
    let sandbox = killed("-e cpu-clock");
    sandbox
        .shell("rm -r .state seen; $PITOT retry r")
        .exits(125)
        .says("retry RESULT -- COMMAND");
    let script = KILLED.split('\'').nth(1).unwrap();
    let again = |name: &str| {
        let url = "https://me:S3CRET-2@db/";
        sandbox.pitot(&[
            "retry", "r", "--", "sh", "-c", script, "sh", name, url, "S3CRET-3",
        ])
    };
    again("--other=S3CRET-1")
        .exits(125)
        .says("not the command of r");
    assert!(!sandbox.path("seen").exists());
    again("--password=S3CRET-1").ok();
    sandbox.shell("cat seen").prints("--password=S3CRET-1");
    assert_eq!(leaks(&sandbox, "r"), [""; 0]);
}

#[test]
fn an_older_result_is_retried_as_it_was_recorded() {
    let sandbox = older_killed();
    sandbox
        .shell("$PITOT retry --yes r && cat seen")
        .ok()
        .prints("--password=S3CRET-1");
    assert_eq!(leaks(&sandbox, "r"), [LOG]);
}

#[test]
fn what_is_kept_for_retry_goes_with_its_result() {
    for before in ["r=r", "r=moved; mv r $r", "r=r; truncate -s 5 r/part-0/*"] {
        let sandbox = killed(TWO_RUNS);
        sandbox.shell(&format!("{before}; $PITOT delete $r")).ok();
        assert_eq!(files(&sandbox.path(".state")), [].into(), "{before}");
    }
    let sandbox = sandbox!();
    let never_ran = format!("$PITOT record {TWO_RUNS} -- ./absent --password=S3CRET");
    sandbox
        .shell(&format!("mkdir .state; {never_ran}"))
        .exits(127);
    assert_eq!(leaks(&sandbox, ""), [""; 0]);
}

#[test]
fn a_command_with_something_else_behind_the_mask_is_a_strangers() {
    let sandbox = sandbox!();
    let script = KILLED.replace("passwXrd", "password");
    sandbox.shell(&script.replace("$OPTIONS", TWO_RUNS));
    edit_manifest(&sandbox, |json| {
        json.replace(r#""masked":true,"#, "")
            .replace("***", "planted")
    });
    sandbox
        .pitot(&["retry", "r"])
        .exits(125)
        .says("not recorded by this user")
        .says("--password=planted");
}
