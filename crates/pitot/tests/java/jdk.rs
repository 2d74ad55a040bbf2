//! The JDKs under test, which `PITOT_TEST_JDK_8` and the like name.

use std::ffi::OsString;
use std::fs;
use std::ops::Deref;
use std::sync::LazyLock;

use pitot_testing::{Ran, Sandbox, User, sandbox};

use crate::stacks::Stacks;

/// Makes a test of `check` for each JDK.
macro_rules! on_each_jdk {
    ($check:ident) => {
        mod $check {
            on_each_jdk!($check: jdk_8 8, jdk_17 17, jdk_21 21, jdk_25 25);
        }
    };
    ($check:ident: $($name:ident $version:literal),*) => {$(
        #[test]
        #[ignore = "needs JDKs 8, 17, 21 and 25"]
        fn $name() {
            super::$check(&crate::jdk::Jdk::new($version));
        }
    )*};
}

/// A sandbox with the classes of `tests/programs/java`.
pub struct Jdk {
    sandbox: Sandbox,
    version: u32,
    pub home: String,
}

pub fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; source .ci/setup/java"))
}

fn home(version: u32) -> String {
    setting(&format!("PITOT_TEST_JDK_{version}"))
}

/// Compiled once, by the oldest JDK.
static CLASSES: LazyLock<Vec<(OsString, Vec<u8>)>> = LazyLock::new(|| {
    let sandbox = sandbox!();
    let files = |directory| fs::read_dir(directory).unwrap().map(Result::unwrap);
    let sources = files(sandbox.source("java")).map(|file| file.path());
    Ran::of(
        sandbox
            .command(home(8) + "/bin/javac")
            .args(["-d", "."])
            .args(sources),
    )
    .ok();
    files(sandbox.path(""))
        .map(|file| (file.file_name(), fs::read(file.path()).unwrap()))
        .collect()
});

impl Jdk {
    pub fn new(version: u32) -> Jdk {
        Jdk::in_sandbox(sandbox!(), version)
    }

    /// The same JDK for another user, who gets a copy if it lies in a closed directory.
    pub fn unprivileged(&self) -> Jdk {
        let mut jdk = Jdk::in_sandbox(sandbox!(User::Unprivileged), self.version);
        let test = jdk.command("test").args(["-x", &jdk.tool("java")]).status();
        if !test.unwrap().success() {
            let copy = jdk.path("jdk").display().to_string();
            let from = &self.home;
            self.shell(&format!(
                "cp -al '{from}/.' {copy} || cp -af '{from}/.' {copy}"
            ))
            .ok();
            jdk.home = copy;
        }
        jdk
    }

    fn in_sandbox(sandbox: Sandbox, version: u32) -> Jdk {
        for (name, bytes) in CLASSES.iter() {
            fs::write(sandbox.path(name), bytes).unwrap();
        }
        Jdk {
            sandbox,
            version,
            home: home(version),
        }
    }

    pub fn tool(&self, name: &str) -> String {
        format!("{}/bin/{name}", self.home)
    }

    /// Records `java ARGUMENTS` as the newest result.
    pub fn record_java(&self, arguments: &[&str]) -> Ran {
        self.record(&[&["--", &self.tool("java")], arguments].concat())
    }

    /// The main thread's stacks, less those in which it starts or ends.
    pub fn steady(&self) -> Stacks {
        const PASSING: [&str; 8] = [
            "create_vm",
            "CgroupSubsystem",
            "LoadMainClass",
            "jni_CallStaticObjectMethod",
            "<clinit>",
            "println",
            "DetachCurrentThread",
            "DestroyJavaVM",
        ];
        let is_passing = |name: &String| PASSING.iter().any(|part| name.contains(part));
        self.folded(&["--thread", "main"])
            .only(|stack| !stack.iter().any(is_passing))
    }

    pub fn folded(&self, filters: &[&str]) -> Stacks {
        Stacks(self.stacks(filters))
    }
}

impl Deref for Jdk {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}
