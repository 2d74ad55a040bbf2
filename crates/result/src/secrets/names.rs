//! What gives a secret away: the name that it is given under, or its own shape.

/// These mark a secret anywhere in a name, as in `PGPASSWORD` or `SECRET_KEY_BASE`.
const STRONG: &str = "password passwd passphrase secret";
/// Unless the name ends in one of these, and so is only about the secret.
const ABOUT: &str = "file path dir directory stdin env var fd length len size name id type policy \
    prompt command cmd url store rounds timeout mode";
const ENDINGS: &str = "token apikey accesskey secretkey privatekey accountkey credential \
    credentials storepass keypass requirepass masterauth authorization";
const LAST_WORDS: &str =
    "pass pwd pw passin passout auth creds cookie sig signature pat jwt bearer psk sshpass";
const KINDS_OF_KEY: &str = "api access private auth license licence encryption account master \
    signing session app client shared subscription";
/// Before the last word, these make it a switch or a tokenizer's.
const HARMLESS: &str = "no ask skip use max min num per eos bos pad unk stop";
const SWITCHES: &str = "true false yes no on off none null";

/// Each issuer's prefix, and the fewest characters that follow it.
const TOKENS: [(&str, usize); 22] = [
    ("ghp_", 30),
    ("gho_", 30),
    ("ghu_", 30),
    ("ghs_", 30),
    ("ghr_", 30),
    ("github_pat_", 30),
    ("glpat-", 20),
    ("xoxb-", 20),
    ("xoxp-", 20),
    ("xapp-", 20),
    ("sk-", 30),
    ("sk_live_", 16),
    ("sk_test_", 16),
    ("rk_live_", 16),
    ("AKIA", 16),
    ("ASIA", 16),
    ("AIza", 30),
    ("ya29.", 30),
    ("hf_", 30),
    ("npm_", 30),
    ("pypi-AgE", 30),
    ("eyJ", 30),
];

/// Where a program's option has its secret.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// `-pSECRET`; alone, the option asks at the terminal.
    Attached,
    /// That, or `-p SECRET`.
    Value,
    /// The value is a user's name, this separator and the secret.
    After(u8),
}

const OPTIONS: [(&str, &str, Place); 11] = [
    (
        "mysql mysqldump mysqladmin mysqlslap mysqlimport mysqlcheck mysqlsh mariadb \
         mariadb-dump mariadb-admin mariadb-slap 7z 7za 7zz rar unrar",
        "-p",
        Place::Attached,
    ),
    (
        "sshpass login mongo mongosh mongodump mongorestore mongoimport mongoexport cqlsh \
         cypher-shell beeline",
        "-p",
        Place::Value,
    ),
    (
        "sqlcmd bcp zip unzip ipmitool mosquitto_pub mosquitto_sub",
        "-P",
        Place::Value,
    ),
    (
        "redis-cli redis-benchmark valkey-cli valkey-benchmark memtier_benchmark",
        "-a",
        Place::Value,
    ),
    (
        "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami",
        "-w",
        Place::Value,
    ),
    ("openssl", "-k -K", Place::Value),
    ("curl", "-b", Place::Value),
    ("curl", "-u -U --user --proxy-user", Place::After(b':')),
    ("ab", "-A -P", Place::After(b':')),
    ("http https xh", "-a", Place::After(b':')),
    ("smbclient rpcclient", "-U --user", Place::After(b'%')),
];

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The options through which the program at `path` takes a secret.
pub(super) fn options_of(path: &[u8]) -> impl Iterator<Item = (&'static str, Place)> {
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or(path);
    let name = str::from_utf8(name).unwrap_or_default();
    (OPTIONS.iter())
        .filter(move |(programs, ..)| is_among(name, programs))
        .flat_map(|&(_, options, place)| options.split(' ').map(move |option| (option, place)))
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// `--db.apiKey2` is `db`, `api` and `key`.
fn words(name: &[u8]) -> Vec<String> {
    let is_one_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic()
            && b.is_ascii_alphabetic()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    (name.chunk_by(is_one_word))
        .filter(|word| word[0].is_ascii_alphabetic())
        .map(|word| String::from_utf8_lossy(word).to_ascii_lowercase())
        .collect()
}

/// Whether what is given under `name` is a secret. Only the start of `value` is looked at.
pub(super) fn is_secret(name: &[u8], value: &[u8]) -> bool {
    let words = words(name);
    let Some((last, earlier)) = words.split_last() else {
        return false;
    };
    let before = earlier.last().map_or("", String::as_str);
    let ends_with = |word: &str, list: &str| list.split(' ').any(|end| word.ends_with(end));
    let start = &value[..value.len().min(64)];
    let start = start.split(|byte| b" &\"'".contains(byte)).next();
    let start = String::from_utf8_lossy(start.unwrap_or_default()).to_ascii_lowercase();
    if is_among(before, HARMLESS) || (start.len() == value.len() && is_among(&start, SWITCHES)) {
        return false;
    }
    if words.iter().any(|word| ends_with(word, STRONG)) {
        return !is_among(last, ABOUT);
    }
    match last.as_str() {
        // A sort key, a map's key and a key's file are more common than a bare secret.
        "key" => {
            is_among(before, KINDS_OF_KEY)
                || name.ends_with(b"_KEY")
                || (start.len() >= 16 && !start.contains(['/', '.']))
        }
        "pwd" if name == b"PWD" && start.starts_with('/') => false,
        // An encoder's first or second pass.
        "pass" if matches!(value, [b'0'..=b'9'] | [b'0'..=b'9', b' ', ..]) => false,
        last => is_among(last, LAST_WORDS) || ends_with(last, ENDINGS),
    }
}

/// The length of the prefix, if `word` is a token of a well-known issuer.
pub(super) fn token_prefix(word: &[u8]) -> Option<usize> {
    let fits = |&(prefix, least): &(&str, usize)| {
        let rest = word.strip_prefix(prefix.as_bytes())?;
        // A name in lower case, such as `hf_transformers_benchmark_large_2`, is no token.
        let is_random = rest.iter().any(u8::is_ascii_uppercase)
            || rest.iter().filter(|byte| byte.is_ascii_digit()).count() >= 8;
        (rest.len() >= least && is_random).then_some(prefix.len())
    };
    TOKENS.iter().find_map(fits)
}
