//! The page's HTML. Nothing from a result is in it but as base64, so no name can become markup.

use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

/// Each with the name that others import it by.
const MODULES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));
const STYLES: [&str; 4] = [
    include_str!("../page/style/theme.css"),
    include_str!("../page/style/frame.css"),
    include_str!("../page/style/grid.css"),
    include_str!("../page/style/views.css"),
];

/// Without `answers`, the page asks the server that it came from.
pub(crate) fn write(answers: &[(&str, Vec<u8>)], out: &mut dyn Write) -> io::Result<()> {
    let nonce = secret()?;
    let connect = if answers.is_empty() {
        "'self'"
    } else {
        "'none'"
    };
    let module = |&(name, text): &(&'static str, &str)| {
        let text = BASE64_STANDARD.encode(format!("{text}//# sourceURL={}", &name[1..]));
        (name, format!("data:text/javascript;base64,{text}"))
    };
    let imports = json!({"imports": Value::from_iter(MODULES.iter().map(module))});
    write!(
        out,
        include_str!("../page/index.html"),
        nonce = nonce,
        connect = connect,
        style = STYLES.concat(),
        imports = imports,
    )?;
    for (name, answer) in answers {
        write!(
            out,
            r#"<script type="application/gzip" id="answer-{name}">"#
        )?;
        let text = EncoderWriter::new(&mut *out, &BASE64_STANDARD);
        let mut packed = GzEncoder::new(text, Compression::default());
        packed.write_all(answer)?;
        packed.finish()?.finish()?.write_all(b"</script>\n")?;
    }
    writeln!(out, "</body>\n</html>")
}

/// 128 random bits in hexadecimal.
pub(crate) fn secret() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
