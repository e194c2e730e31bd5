//! Credentials that nobody has named, in free text.

use crate::mask::MASK;

/// Hides what looks like a credential: a long run of mixed letters and digits, a URL's password, or the value after a
/// word such as `token=` or `Bearer`.
pub fn without_tokens(text: &str) -> String {
    without_words(&crate::secrets::hide_in_text(text))
}

fn without_words(text: &str) -> String {
    const LABELS: [&str; 11] = [
        "token",
        "secret",
        "password",
        "passwd",
        "pwd",
        "apikey",
        "api_key",
        "api-key",
        "access_key",
        "secret_key",
        "private_key",
    ];
    let is_part = |c: char| c.is_ascii_alphanumeric() || "_-+".contains(c);
    let is_random = |part: &str| {
        let class = |c: &u8| (c.is_ascii_digit(), c.is_ascii_uppercase());
        let turns = part
            .as_bytes()
            .windows(2)
            .filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric) && class(&pair[0]) != class(&pair[1]))
            .count();
        let is_key_id = part.starts_with("AKIA") || part.starts_with("ASIA");
        part.len() >= 20
            && (is_key_id || (turns >= 5 && part.contains(|c: char| c.is_ascii_digit())) || turns * 5 >= part.len() * 2)
    };
    let (mut masked, mut is_announced, mut before) = (String::with_capacity(text.len()), false, String::new());
    for piece in text.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        let lower = word.to_ascii_lowercase();
        let names_one = |name: &str| LABELS.iter().any(|label| name.trim_end_matches(['"', '\'']).ends_with(label));
        let labelled = lower.match_indices([':', '=']).map(|(at, _)| at + 1).find(|at| names_one(&lower[..at - 1]));
        let login = word.find("://").and_then(|at| Some((at + 3, at + word[at..].rfind('@')?)));
        match (labelled.filter(|at| *at < word.len()), login) {
            _ if is_announced && !word.is_empty() => masked += MASK,
            (_, Some((start, end))) if word[start..end].contains(':') => {
                masked += &format!("{}{MASK}{}", without_words(&word[..start]), without_words(&word[end..]))
            }
            (Some(at), _) => masked += &format!("{}{MASK}", without_words(&word[..at])),
            _ => masked.extend(word.split_inclusive(|c| !is_part(c)).flat_map(|part| {
                let bare = part.trim_end_matches(|c| !is_part(c));
                [if is_random(bare) { MASK } else { bare }, &part[bare.len()..]]
            })),
        }
        masked += &piece[word.len()..];
        if !word.is_empty() {
            let is_scheme = lower.ends_with("bearer")
                || (lower.ends_with("basic") && format!("{before}{lower}").contains("authorization"));
            let is_flag = lower == "-u" || (lower.starts_with("--") && names_one(&lower));
            is_announced = is_scheme || is_flag || labelled == Some(word.len()) || (word == "=" && names_one(&before));
            before = lower;
        }
    }
    masked
}

#[test]
fn what_looks_like_a_credential_is_hidden_and_plain_words_are_not() {
    for (text, masked) in [
        ("use ghp_16C7e42F292c6912E7710c838347Ae178B4a.", "use ***."),
        ("Authorization: Bearer abc then", "Authorization: Bearer *** then"),
        (
            "Authorization: Basic Ym9i, -u bob:pw SECRET_KEY=a password = b",
            "Authorization: Basic *** -u *** SECRET_KEY=*** password = ***",
        ),
        ("token=a,https://u:p@h", "token=***"),
        ("use app:pw@tcp(db)", "use app:***@tcp(db)"),
        ("password: hunter2, or --token  x", "password: *** or --token  ***"),
        ("at https://bob:pw@db/x?api_key=k", "at https://***@db/x?api_key=***"),
        ("密钥是9f86d081884c7d659a2feaa0c55ad015。", "密钥是***。"),
    ] {
        assert_eq!(without_tokens(text), masked.replace("***", MASK));
    }
    let plain =
        "The token expired: pass --idempotency-key release-2027-01-02-hotfix for http_request_duration_seconds v1.2.3";
    assert_eq!(without_tokens(plain), plain);
}
