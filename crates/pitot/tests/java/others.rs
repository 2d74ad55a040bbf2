//! .NET, LuaJIT and PHP.

use std::fs;

use pitot_testing::{Ran, Running, Sandbox, User, sandbox};

use crate::jdk::setting;
use crate::stacks::{Stacks, holds};

const FAST: [&str; 2] = ["--interval", "250us"];

fn is_whole(stack: &[String]) -> bool {
    holds(stack, &["__libc_start_main"]) && stack[0] != "[truncated]"
}

/// The word of the summary that starts so.
fn advice(ran: &Ran, start: &str) -> String {
    let mut words = ran.stderr.split([' ', '`']);
    let word = words.find(|word| word.starts_with(start));
    word.unwrap_or_else(|| panic!("{}", ran.stderr)).into()
}

/// The program has printed its id.
fn remove_files(ran: &Ran) {
    let pid = ran.stdout.trim();
    fs::remove_file(format!("/tmp/perf-{pid}.map")).unwrap();
    let _ = fs::remove_file(format!("/tmp/jit-{pid}.dump"));
}

#[test]
#[ignore = "needs the .NET 10 SDK"]
fn the_setting_in_the_summary_names_dotnets_methods() {
    let (sandbox, root) = (sandbox!(), setting("PITOT_TEST_DOTNET"));
    let config =
        r#"{"runtimeOptions":{"framework":{"name":"Microsoft.NETCore.App","version":"10.0.0"}}}"#;
    fs::write(sandbox.path("Spin.runtimeconfig.json"), config).unwrap();
    let run = |command: String| {
        let quiet = "DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1";
        sandbox.shell(&format!("export {quiet}; {command}")).ok()
    };
    run(format!(
        "cd {root}/shared/Microsoft.NETCore.App/*; {root}/dotnet {root}/sdk/*/Roslyn/bincore/csc.dll \
         -optimize -r:System.{{Private.CoreLib,Runtime,Runtime.Numerics,Console}}.dll -out:{} {}",
        sandbox.path("Spin.dll").display(),
        sandbox.source("Spin.cs").display()
    ));
    let record = format!("$PITOT record -e cpu-clock --interval 250us {root}/dotnet Spin.dll");
    let setting = advice(&run(record.clone()), "DOTNET_");
    let ran = run(format!("{setting} {record}"));
    remove_files(&ran);
    assert!(!ran.stderr.contains("not an ELF file"), "{}", ran.stderr);
    let stacks = Stacks(sandbox.stacks(&[]));
    let precompiled =
        |stack: &[String]| holds(stack, &["[precompiled System.Runtime.Numerics.dll]"]);
    assert!(stacks.count(|stack| precompiled(stack) && holds(stack, &["Demo.Spin.Main"])) > 0);
    let stacks = stacks.only(|stack| holds(stack, &["Demo.Spin.Churn"]));
    stacks.assert_share(95.0, |stack| {
        is_whole(stack) && holds(stack, &["Demo.Spin.Main", "Demo.Spin.Churn"])
    });
}

#[test]
#[ignore = "needs PHP"]
fn the_setting_in_the_summary_names_phps_functions() {
    let sandbox = sandbox!(User::Unprivileged);
    fs::copy(sandbox.source("spin.php"), sandbox.path("spin.php")).unwrap();
    let record = |more: &[&str]| {
        let jit = [
            "php",
            "-dopcache.enable_cli=1",
            "-dopcache.jit=tracing",
            "-dopcache.jit_buffer_size=16M",
            "-dopcache.file_update_protection=0",
        ];
        let ran = sandbox.record(&[&FAST[..], &jit, more, &["spin.php"]].concat());
        (ran, Stacks(sandbox.stacks(&[])))
    };
    let (ran, stacks) = record(&[]);
    (stacks.only(|stack| holds(stack, &["[unknown]"]))).assert_share(95.0, is_whole);
    let (ran, stacks) = record(&["-d", &advice(&ran, "opcache.jit_debug")]);
    remove_files(&ran);
    let stacks = stacks.only(|stack| holds(stack, &["churn"]));
    let in_c = stacks.count(|stack| stack.last().unwrap() != "churn");
    assert!(stacks.percent(in_c) > 10.0, "{stacks:?}");
    stacks.assert_share(95.0, |stack| {
        is_whole(stack) && holds(stack, &["zend_execute", "execute_ex", "churn"])
    });
}

fn assert_lua_is_named(sandbox: &Sandbox) {
    let stacks = Stacks(sandbox.stacks(&[]));
    let [churn, add] = ["churn spin.lua", "Waves.add spin.lua"];
    let in_libm = Stacks(sandbox.stacks(&["--module", "libm.so.6"]));
    in_libm.assert_share(95.0, |stack| holds(stack, &[add]));
    assert!(
        stacks.percent(stacks.holding(&[churn])) > 10.0,
        "{stacks:?}"
    );
    stacks.assert_share(90.0, |stack| {
        is_whole(stack)
            && [churn, add]
                .iter()
                .any(|name| holds(stack, &["lua_pcall", name]))
    });
    let lines = sandbox.report(&["--by", "function,line", "--function", churn]);
    assert_eq!(lines.rows()[0]["line"], 3);
}

#[test]
#[ignore = "needs LuaJIT"]
fn luajits_traces_are_named_with_no_setting() {
    let sandbox = sandbox!(User::Unprivileged);
    fs::copy(sandbox.source("spin.lua"), sandbox.path("spin.lua")).unwrap();
    let running = Running::start(sandbox.command("luajit").args(["spin.lua", "60"]));
    running.wait_for("ready");
    let pid = running.pid().to_string();
    // A second one only sets the time, so that it is as much CPU time on a busy machine.
    sandbox.record(&[&FAST[..], &["-p", &pid, "luajit", "spin.lua", "0.4"]].concat());
    drop(running);
    assert_lua_is_named(&sandbox);
    sandbox.record(&[&FAST[..], &["luajit", "spin.lua", "0.5"]].concat());
    assert_lua_is_named(&sandbox);
}
