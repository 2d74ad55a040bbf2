use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Arguments are parted by `¦`, and `§` is the secret.
const CARRIERS: [&str; 38] = [
    "app¦--password=§",
    "app¦--db-password¦§¦--verbose",
    "app¦-token¦§",
    "app¦--apiKey=§",
    "java¦-Djavax.net.ssl.keyStorePassword=§¦Main",
    "env¦PGPASSWORD=§¦psql",
    "env¦AWS_SECRET_ACCESS_KEY=§¦STRIPE_KEY=§¦app",
    "docker¦run¦--env=GITHUB_TOKEN=§¦image",
    "app¦https://me:§@db.example/?token=§&page=2",
    "app¦--url=redis://:§@cache:6379/0,redis://:§@spare",
    "app¦https://store.example/blob?sv=1&sig=§",
    "app¦https://hooks.slack.com/services/§",
    "app¦root:§@tcp(db:3306)/shop",
    "app¦--dsn=root:§@10.0.0.1/shop",
    "app¦jdbc:oracle:thin:scott/§@db:1521",
    "app¦Server=db;Pwd=§;Database=shop",
    "psql¦host=db password=§ user=me",
    "curl¦-H¦Authorization: §¦https://api.example",
    "curl¦--header=X-Api-Key: §",
    "curl¦-u¦me:§¦--user=you:§",
    r#"curl¦-d¦{"user": "me", "client_secret": "§", "n": 1}"#,
    "/usr/bin/mysql¦-ume¦-p§¦shop",
    "perf¦record¦--¦redis-cli¦-a¦§¦ping",
    "sshpass¦-p¦§¦ssh¦-p¦22¦host",
    "docker¦login¦-p¦§",
    "smbclient¦-U¦me%§",
    "openssl¦enc¦-k¦§¦-keyout¦file",
    "mysql¦-e¦CREATE USER me IDENTIFIED BY '§'; SELECT 1",
    "sh¦-c¦TOKEN=§ ./app --size 3",
    "sh¦-c¦make && ./app --password '§' | sort -k 2",
    "sh¦-c¦curl -H 'Cookie: §' host; mysql -p§ shop",
    r#"ssh¦host¦sh -c "app --secret '§' input""#,
    r#"sh¦-c¦curl -d "{\"password\":\"§\"}" host"#,
    "python3¦-c¦run(['app', '--token', '§', 'input'])",
    "python3¦-c¦connect(user = 'me', password = '§')",
    "app¦ghp_§0123456789ABCDEFGHIJKLMNOPQRS¦input",
    "app¦-----BEGIN PRIVATE KEY-----§-----END PRIVATE KEY-----",
    "aws¦configure¦set¦aws_secret_access_key¦§",
];

const HARMLESS: [&str; 14] = [
    "cc¦-O2¦-pthread¦-Rpass=inline¦-DNDEBUG=1¦-o¦token¦token.c¦secret.c",
    "sort¦--key¦2¦--key=3,4¦/etc/passwd",
    "llm¦--max-tokens¦100¦--eos-token=2¦--tokenizer¦bpe¦hf_transformers_benchmark_large_model_2",
    "psql¦--no-password¦shop¦-p¦5432¦--password¦--verbose",
    "app¦--password-file¦/run/pw¦--token-path=/run/t¦--key¦server.pem¦--auth=none",
    "ffmpeg¦-pass¦1¦-i¦in.mp4",
    "mysql¦-p¦shop¦-P¦3306",
    "git¦clone¦ssh://git@host:22/a.git¦git@host:a/b.git",
    "curl¦http://host:8080/@me?page=2¦http://[::1]:80/a@b¦https://host/a:b@c",
    "docker¦run¦-p¦80:80¦image:1@sha256:abc¦npm:left-pad@1.3.0",
    "env¦PWD=/home/me¦cargo¦test¦token::parse",
    "sh¦-c¦mysql shop; mkdir -pv out",
    "sh¦-c¦echo 'cannot open /etc/passwd: no such file'",
    "app¦¦=¦:¦://¦@¦'¦\\",
];

fn arguments(line: &str) -> Vec<OsText> {
    line.split('¦').map(|it| OsText::Text(it.into())).collect()
}

fn masked(line: &str) -> String {
    let masked = Secrets::default().mask_arguments(&arguments(line));
    Vec::from_iter(masked.iter().map(OsText::to_text)).join("¦")
}

#[test]
fn the_secret_goes_and_all_else_stays() {
    for carrier in CARRIERS {
        let expected = carrier.replace("0123456789ABCDEFGHIJKLMNOPQRS", "");
        let found = masked(&carrier.replace('§', "hunter2"));
        assert_eq!(found, expected.replace('§', MASK));
    }
    for line in HARMLESS {
        assert_eq!(masked(line), line);
    }
}

#[test]
fn a_password_may_hold_what_a_url_should_have_escaped() {
    for password in ["p@ss", "a/b", "a#b?c", "/ab", "a:b"] {
        let found = masked(&format!("pg://me:{password}@db/shop?by=a@b"));
        assert_eq!(found, "pg://me:***@db/shop?by=a@b");
    }
    let token = "https://0123456789abcdef0123@host/a.git";
    assert_eq!(masked(token), "https://***@host/a.git");
}

#[test]
fn a_secret_of_the_environment_is_known_without_its_name() {
    let variables = [
        ("API_KEY", "0a1b2c3d4e"),
        ("USER", "somebody"),
        ("PGPASSWORD", "somebody"),
        ("CREDENTIALS", "/run/keys"),
    ];
    let mut secrets =
        Secrets::in_environment(variables.iter().map(|(a, b)| (a.as_bytes(), b.as_bytes())));
    assert_eq!(
        secrets.mask_arguments(&arguments("app¦-x0a1b2c3d4e¦somebody¦/run/keys")),
        arguments("app¦-x***¦somebody¦/run/keys")
    );
}

const PIECES: [&str; 24] = [
    "--password",
    "token",
    "=",
    ":",
    "://",
    "@",
    "/",
    "'",
    "\"",
    "\\",
    " ",
    "¦",
    ";",
    "&",
    "[",
    ",",
    "-c",
    "mysql",
    "-p",
    "é",
    "Bearer",
    "1",
    "oracle:thin:",
    "PRIVATE KEY-----",
];

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..Config::with_cases(2000) })]

    #[test]
    fn nothing_of_a_secret_shows_among_other_arguments(
        carrier in select(&CARRIERS[..]),
        before in select(&HARMLESS[..]),
        secret in "[A-Z][a-zA-Z0-9_.-]{7,30}",
    ) {
        let line = |secret: &str| format!("{before}¦{}", carrier.replace('§', secret));
        let found = masked(&line(&secret));
        prop_assert_eq!(&found, &masked(&line("Another1")));
        prop_assert!(found.starts_with(before));
        prop_assert_eq!(&masked(&found), &found);
    }

    #[test]
    fn an_argument_of_its_own_may_hold_any_bytes(
        secret in prop::collection::vec(1..=255u8, 6..40),
        is_attached: bool,
    ) {
        let [name, value] = [b"--password".to_vec(), [b"x", &secret[..]].concat()];
        let (given, expected) = match is_attached {
            true => (vec![[name, value].join(&b'=')], "--password=***"),
            false => (vec![name, value], "--password¦***"),
        };
        let given = Vec::from_iter(given.iter().map(|bytes| OsText::from_bytes(bytes)));
        prop_assert_eq!(Secrets::default().mask_arguments(&given), arguments(expected));
    }

    #[test]
    fn any_command_fits_its_own_masked_form(pieces in prop::collection::vec(select(&PIECES[..]), 0..24)) {
        let given = arguments(&pieces.concat());
        let command = Command { arguments: Secrets::default().mask_arguments(&given), directory: None };
        prop_assert!(command.is_masked_form_of(&given));
        prop_assert!(!command.is_masked_form_of(&given[1..]));
        Secrets::default().mask_text(&mut pieces.concat());
    }
}
