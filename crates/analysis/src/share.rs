//! How a share is written. The viewer's page is tested against the same `shares.txt`.

/// For a column, where the samples beside it tell a small share from none.
pub fn percent(part: u64, whole: u64) -> String {
    match whole {
        0 => "-".into(),
        _ => percentage(100.0 * part as f64 / whole as f64),
    }
}

pub fn percentage(percent: f64) -> String {
    format!("{percent:.1}%")
}

/// A part is never rounded to nothing or to the whole.
pub fn share(share: f64) -> String {
    match percentage(100.0 * share) {
        text if text == "0.0%" && share > 0.0 => "<0.1%".into(),
        text if text == "100.0%" && share < 1.0 => ">99.9%".into(),
        text => text,
    }
}

/// As [`share`], for a sentence.
pub fn share_in_prose(fraction: f64) -> String {
    let text = share(fraction).replace('%', " %");
    text.replace('<', "under ").replace('>', "over ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_read_as_the_table_says() {
        for line in include_str!("shares.txt").lines() {
            let words = Vec::from_iter(line.split(' '));
            let [part, whole] = [0, 1].map(|at| words[at].parse::<f64>().unwrap());
            assert_eq!(share(part / whole), words[2], "{line}");
        }
        assert_eq!([percent(1, 3), percent(0, 0)], ["33.3%", "-"]);
        assert_eq!(
            [0.0004, 0.5, 0.9996].map(share_in_prose),
            ["under 0.1 %", "50.0 %", "over 99.9 %"]
        );
    }
}
