//! Secrets inside a text, known by their form or by what stands before them.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::bytes::Regex;

use super::names::{is_upper_case, names_a_password, names_a_secret};

/// Each pattern's one group is the secret. A pattern is compiled only once a text has one of its signs.
struct Shape {
    signs: &'static [&'static str],
    pattern: LazyLock<Regex>,
}

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the pattern is tested")
}

/// How the tokens of well-known services begin.
pub const TOKEN_PREFIXES: [&str; 16] = [
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xox",
    "k_live_",
    "k_test_",
    "sk-ant-",
    "sk-proj-",
    "whsec_",
    "AIza",
    "npm_",
    "hvs.",
];

static SHAPES: [Shape; 15] = [
    // postgres://user:password@host, where the password may itself hold an @.
    Shape { signs: &["://"], pattern: LazyLock::new(|| compile(r#"://[^\s/:@"']*:([^\s/?#"']+)@"#)) },
    // The same with a character that ought to have been escaped.
    Shape {
        signs: &["://"],
        pattern: LazyLock::new(|| {
            compile(r#"://[\w.-]*:([^\s\d/@"'][^\s@"']*|\d+[^\s\d/?#@"'][^\s@"']*)@[\w.-]+(?:[:/?\s]|$)"#)
        }),
    },
    // Go's MySQL driver, and Oracle's.
    Shape {
        signs: &["@tcp(", "@unix(", "jdbc:oracle"],
        pattern: LazyLock::new(|| {
            compile(r"(?:jdbc:oracle:\w+:\w+/|[\w.-]+:)(\S+?)@(?:tcp\(|unix\(|//|\(|[\w.-]+:\d)")
        }),
    },
    Shape {
        signs: &["PRIVATE KEY"],
        pattern: LazyLock::new(|| {
            compile(r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|$))")
        }),
    },
    Shape {
        signs: &TOKEN_PREFIXES,
        pattern: LazyLock::new(|| {
            compile(
                r"\b(gh[posur]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|[sr]k_(?:live|test)_\w{8,}|sk-(?:ant|proj)-[\w-]{16,}|whsec_\w{16,}|AIza[\w-]{35}|npm_[A-Za-z0-9]{36}|hvs\.[\w-]{20,})",
            )
        }),
    },
    // A signed JSON Web Token.
    Shape { signs: &[".eyJ"], pattern: LazyLock::new(|| compile(r"\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,})")) },
    Shape {
        signs: &["hooks.slack.com/"],
        pattern: LazyLock::new(|| compile(r"hooks\.slack\.com/services/([\w/]{20,})")),
    },
    // A header's value.
    Shape {
        signs: &["Bearer ", "Basic "],
        pattern: LazyLock::new(|| compile(r#"[Aa]uthorization["']?\s*[:=]\s*["']?(?:Bearer|Basic) ([\w.~+/=-]{8,})"#)),
    },
    // The same by itself. One word of small letters is a title, as in "Basic authentication".
    Shape {
        signs: &["Bearer ", "Basic "],
        pattern: LazyLock::new(|| compile(r"^(?:Bearer|Basic) ([\w-][a-z]*[\dA-Z_.=][\w.~+/=-]{4,})$")),
    },
    // Sentry's address has its key in the user's place.
    Shape { signs: &["://"], pattern: LazyLock::new(|| compile(r"://([0-9a-f]{32})@")) },
    // Go's MySQL driver, with no host.
    Shape { signs: &["@/"], pattern: LazyLock::new(|| compile(r"^\w+:([^\s/]+)@/\w")) },
    // The webhooks of DingTalk and WeCom, and other addresses that are their own key.
    Shape {
        signs: &["access_token=", "api_key=", "apikey=", "secret=", "/webhook/send?key="],
        pattern: LazyLock::new(|| {
            compile(r"(?:[?&](?:access_token|api_?key|\w*secret)|/webhook/send\?key)=([\w.~%-]{8,})")
        }),
    },
    Shape {
        signs: &["assword>", "ecret>", "piKey>"],
        pattern: LazyLock::new(|| compile(r"<\w*(?:[Pp]assword|[Ss]ecret|[Aa]piKey)>([^<]+)</")),
    },
    // On a command line. A word with no digit is the rest of a sentence, or a placeholder.
    Shape {
        signs: &["password ", "requirepass ", "secret ", "--token ", "--api-key "],
        pattern: LazyLock::new(|| {
            compile(r#"--(?:[\w-]*password|requirepass|[\w-]*secret|token|api-key) ["']?([A-Za-z]*\d[^\s"']*)"#)
        }),
    },
    Shape {
        signs: &["mysql", "curl "],
        pattern: LazyLock::new(|| {
            compile(
                r#"\b(?:mysql\w* (?:-\S+ (?:[^-\s]\S* )?)*-p|curl (?:.* )?(?:-u|--user) ["']?[\w.@-]+:)([^\s"'$]+)"#,
            )
        }),
    },
];

/// Where the secrets in a text are, in order, none overlapping another.
pub fn secrets_in(text: &str) -> Vec<Range<usize>> {
    let mut found = assigned_in(text);
    let has_login = text.contains('@');
    for shape in &SHAPES {
        if shape.signs.iter().any(|sign| text.contains(sign) && (has_login || *sign != "://")) {
            found
                .extend(shape.pattern.captures_iter(text.as_bytes()).filter_map(|groups| Some(groups.get(1)?.range())));
        }
    }
    found.retain(|place| text.get(place.clone()).is_some_and(super::could_be_one));
    found.sort_by_key(|place| place.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    found
}

/// The values in `NAME=value` and `"name": "value"`, where the name is a secret's.
fn assigned_in(text: &str) -> Vec<Range<usize>> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    let mut found: Vec<Range<usize>> = Vec::new();
    for at in memchr::memchr2_iter(b'=', b':', text.as_bytes()) {
        if found.last().is_some_and(|last| at < last.end) {
            continue;
        }
        let (before, is_equals) = (text[..at].trim_end_matches(' '), text.as_bytes()[at] == b'=');
        let (is_quoted, is_tight) = (before.ends_with('"'), before.len() == at);
        let before = before.trim_suffix('"');
        let ahead = before.trim_end_matches(is_in_name);
        let name = &before[ahead.len()..];
        if !super::has_sign(name) || !names_a_secret(name) {
            continue;
        }
        let rest = &text[at + 1..];
        let value = rest.trim_start_matches(' ');
        let is_password = names_a_password(name);
        // Prose and code say `token: …` and `password = read()` too, and a link may have a `?token=`.
        let is_setting = is_upper_case(name) && (is_equals || rest.starts_with(' '));
        let is_in_list = ahead.trim_end().ends_with(';') || (ahead.is_empty() && rest.contains(';'));
        let is_assigned =
            is_equals && (is_tight || is_in_list) && (is_password || is_in_list || (ahead.is_empty() && is_tight));
        if is_setting
            || is_assigned
            || is_settings_line(ahead, rest, is_equals)
            || value.starts_with(['"', '\'']) && (is_quoted || is_password)
        {
            let is_whole_text = ahead.is_empty() && is_equals && !text.contains('\n') && is_setting;
            let start = text.len() - value.len();
            // `password= host=db` has no password.
            let is_blank = is_equals && is_tight && value.len() < rest.len();
            let inside = if is_whole_text {
                0..value.len()
            } else {
                value_in(value, is_in_list && is_equals, ahead.ends_with(['?', '&']))
            };
            // `connect(password=password)` is code.
            let is_variable = value[inside.clone()].strip_prefix(name).is_some_and(|rest| rest.starts_with([')', ',']));
            if !is_blank && !is_variable {
                found.push(start + inside.start..start + inside.end);
            }
        }
    }
    found
}

/// A line of YAML, TOML or INI: the name begins it, and one value ends it. `ahead` and `rest` stand round the two.
fn is_settings_line(ahead: &str, rest: &str, is_equals: bool) -> bool {
    let indent = ahead.rsplit('\n').next().unwrap_or_default();
    let line = rest.lines().next().unwrap_or_default();
    let value = line.split(" #").next().unwrap_or_default().trim();
    let is_quoted = value.starts_with(['"', '\'']);
    let is_one_word = !value.contains([' ', '(', '[']) && !value.starts_with(['|', '>', '{', '$', '*', '&', '!']);
    // In `token = self.token` the value is code, so there it takes a digit.
    let is_type_or_status = value.ends_with([';', ','])
        || "string str int number bool boolean any read write expired invalid missing"
            .split(' ')
            .any(|word| word == value);
    let is_value = is_quoted
        || (is_one_word && !is_type_or_status && (!is_equals || value.contains(|c: char| c.is_ascii_digit())));
    indent.trim_start_matches([' ', '\t', '-']).is_empty() && (is_equals || line.starts_with(' ')) && is_value
}

/// Whether it is `user:password` in base64.
pub fn is_encoded_login(text: &str) -> bool {
    let decoded = STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    decoded.is_some_and(|login| login.contains(':'))
}

/// How far a value reaches. In `a=b;c=d` it may hold spaces, and in a URL's query it ends at `&`.
fn value_in(text: &str, is_in_list: bool, is_in_query: bool) -> Range<usize> {
    let closer = match text.chars().next() {
        Some(quote @ ('"' | '\'')) => quote,
        Some('{') if is_in_list => '}',
        _ => {
            let ends = |c: char| match c {
                '\n' | '\r' | '"' => true,
                ';' => is_in_list,
                '&' => is_in_query,
                _ => c.is_whitespace() && !is_in_list,
            };
            return 0..text.find(ends).unwrap_or(text.len());
        }
    };
    let mut inside = text.char_indices().skip(1).peekable();
    while let Some((at, c)) = inside.next() {
        // A closer is escaped with a backslash, or by doubling it.
        if c == '\\' || (c == closer && inside.peek().is_some_and(|(_, next)| *next == closer && at > 1)) {
            inside.next();
        } else if c == closer || c == '\n' {
            return 1..at;
        }
    }
    1..text.len()
}
