//! A web server on loopback, with tables for CPUs that pitot has never seen.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

#[derive(Clone)]
pub enum Answer {
    Body(String),
    /// The connection closes before the promised length.
    CutShort,
    Status(u16),
}

pub type Site = BTreeMap<&'static str, Answer>;

pub fn body(text: &str) -> Answer {
    Answer::Body(text.to_owned())
}

pub fn intel_site(code: &str) -> Site {
    let mapfile = "Family-model,Version,Filename,EventType\n\
                   GenuineIntel-6-FE,V1,/NEW/core.json,core\n\
                   GenuineIntel-6-FE,V1,/NEW/uncore.json,uncore\n\
                   GenuineIntel-6-FE,V1,/NEW/metrics.json,metrics\n";
    let core = format!(
        r#"{{"Events": [{{"EventName": "NEW.THING", "EventCode": "{code}", "UMask": "0x02"}}]}}"#
    );
    Site::from([
        ("/mapfile.csv", body(mapfile)),
        ("/NEW/core.json", body(&core)),
        (
            "/NEW/uncore.json",
            body(r#"[{"EventName": "UNC_M_NEW", "Unit": "iMC", "EventCode": "4"}]"#),
        ),
        ("/NEW/metrics.json", body(r#"{"Metrics": []}"#)),
    ])
}

/// The kernel's layout, whose directories must be listed.
pub fn kernel_site() -> Site {
    let index = "<li><a href='/tree/'>../</a><li><a href='/tree/arch/x86/zen9/core.json?h=main'>core.json</a>";
    Site::from([
        (
            "/arch/x86/mapfile.csv",
            body("AuthenticAMD-29-[[:xdigit:]]+,v1,zen9,core\n"),
        ),
        ("/arch/x86/zen9/", body(index)),
        (
            "/arch/x86/zen9/core.json",
            body(r#"[{"EventName": "new_thing", "EventCode": "0x1d0"}]"#),
        ),
    ])
}

/// Gives the URL. The server lasts as long as the test process.
pub fn serve(site: Site) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let (status, length, text) = match site.get(head[0].split(' ').nth(1).unwrap()) {
                Some(Answer::Body(text)) => (200, text.len(), text.as_str()),
                Some(Answer::CutShort) => (200, 1000, "[]"),
                Some(Answer::Status(status)) => (*status, 0, ""),
                None => (404, 0, ""),
            };
            // pitot hangs up on an answer that is too long.
            let _ = write!(
                stream,
                "HTTP/1.1 {status} \r\nContent-Length: {length}\r\n\r\n{text}"
            );
        }
    });
    url
}
