//! What a daemon reports of its own accord: traces and notes. They are statistics and advice, and grant nothing.

use serde::{Deserialize, Serialize};

use crate::mask::MASK;
use crate::{Code, Layer};

pub const MOST_RECORDS: usize = 200;
pub const LONGEST_NOTE: usize = 1000;
/// The command that counts as a use of the skill that it prints.
pub const SHOW_SKILL: &str = "skills show";

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Trace(Box<Trace>),
    Note(Note),
}

/// One command. It holds no argument's value, and nothing of a reply but its status.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    pub id: String,
    /// Milliseconds since the epoch.
    pub at: i64,
    pub command: String,
    /// The plugin, or the skill that was shown.
    pub skill: String,
    /// The digest of the plugin's package. The gateway puts its version here.
    pub version: String,
    /// The names of those that were given.
    pub args: Vec<String>,
    pub host: String,
    pub conversation: String,
    pub intent: Option<String>,
    pub app: Option<String>,
    pub env: Option<String>,
    pub run: Option<String>,
    /// How often its run had needed a person when it answered.
    pub need: u32,
    pub exit: u8,
    /// All that it printed.
    pub bytes: u64,
    /// Whether a plugin's script ran it.
    pub by_script: bool,
    pub error: Option<Failure>,
    /// Until the first answer, so without any wait for a run.
    pub micros: u64,
    pub spent: Spent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub code: Code,
    pub layer: Layer,
    /// Enact's own words; a system's are part of its reply.
    pub message: Option<String>,
}

/// A call's time in the gateway, and the part of it that systems took.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spent {
    pub micros: u64,
    pub requests: Vec<SystemCall>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SystemCall {
    /// Its system, method and path template.
    pub api: String,
    /// None if there was no reply.
    pub status: Option<u16>,
    pub micros: u64,
}

/// A pitfall and its fix.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub id: String,
    pub command: String,
    pub error: Code,
    pub problem: String,
    pub fix: String,
}

/// For `meta.notes`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Advice {
    /// `you`, or `maintainer` for a lesson that one has approved.
    pub from: String,
    pub text: String,
}

impl Trace {
    /// Whether how a plugin's command went says anything of the command itself, and so may have a note.
    pub fn can_teach(&self, answer: &crate::envelope::Answer) -> bool {
        let is_passing = |error: &crate::Error| {
            matches!(error.code, Code::LoginRequired | Code::ConfirmationRequired | Code::Rejected | Code::Cancelled)
                || (error.code.exit() == 5 && error.layer != Layer::System)
        };
        !self.version.is_empty() && !answer.meta.dry_run && !answer.error.as_ref().is_some_and(is_passing)
    }
}

pub fn is_trace_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Stands after a lesson in a skill's source, so that publishing it is noticed.
pub fn lesson_mark(proposal: &str) -> String {
    format!("<!-- lesson {proposal} -->")
}

/// Hides what looks like a credential: a long run of mixed letters and digits, a URL's password, or the value after a
/// word such as `token=` or `Bearer`.
pub fn without_tokens(text: &str) -> String {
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
                masked += &format!("{}{MASK}{}", without_tokens(&word[..start]), without_tokens(&word[end..]))
            }
            (Some(at), _) => masked += &format!("{}{MASK}", without_tokens(&word[..at])),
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
        ("token=a,https://u:p@h", "token=******@h"),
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
