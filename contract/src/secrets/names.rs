//! Names that say that their value is a secret.

use heck::ToSnakeCase;

/// Any one of these among a name's words makes it a secret's.
const SECRET: &str = "password passwords passwd pwd passphrase secret credential credentials token apikey privatekey \
    accesskey secretkey requirepass masterauth bindpw authorization cookie";
const SECRET_IN_CHINESE: [&str; 3] = ["密码", "密钥", "口令"];
/// These do as well, but only in a setting's name: in an API's member they usually mean something else.
const SECRET_IN_A_SETTING: &str = "key pat pass dsn pw salt tokens dbpass smtppass";
/// In an API's member, `key` is a secret after one of these.
const BEFORE_KEY: &str =
    "api private access signing encryption license master client auth account shared app application tls";
/// With one of these, a key or a token is for finding something, and not for getting in.
const HARMLESS: &str = "public pub next prev previous page pagination continuation continue cursor sync start \
    idempotency sort partition cache routing primary foreign project feature shard object message";
/// A name that ends so tells about a secret, and does not hold it.
const ABOUT_IT: &str = "id ids name names type kind url uri path file dir ref count length size at on expiry expires \
    expiration ttl timeout lifetime policy enabled required hint prefix header endpoint mode arn version scope scopes \
    status state time date field format method algorithm provider eight days seconds \
    total severity usage namespace";

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// `DB_PASSWORD`: as environment variables are named.
pub fn is_upper_case(name: &str) -> bool {
    !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

pub fn names_a_password(name: &str) -> bool {
    let name = name.to_lowercase();
    ["password", "passwd", "pwd", "accountkey"].iter().any(|end| name.ends_with(end))
}

/// `api_token`, but not `token_transfer`.
pub fn ends_in_a_secret(name: &str) -> bool {
    let last_words = "password passwd pwd passphrase secret credential credentials token key dsn pass pat";
    name.to_snake_case().rsplit('_').next().is_some_and(|last| is_in(last_words, last))
}

/// `secretName`, `expires_at`
pub fn is_about_one(name: &str) -> bool {
    name.to_snake_case().rsplit('_').next().is_some_and(|last| is_in(ABOUT_IT, last))
}

/// `--password`, but not `--password-stdin` or `--no-password`, which take no value.
pub fn is_a_secrets_flag(word: &str) -> bool {
    let Some(name) = word.strip_prefix("--") else { return false };
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    is_plain && !name.starts_with("no-") && !name.ends_with("stdin") && names_a_secret(name)
}

pub fn names_a_secret(name: &str) -> bool {
    let snake = name.to_snake_case();
    let words: Vec<&str> = snake.split('_').map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit())).collect();
    let words: Vec<&str> = words.into_iter().filter(|word| !word.is_empty()).collect();
    match words[..] {
        // Vault and Nomad call a token so.
        [.., "secret", "id"] => return true,
        [.., last] if is_in(ABOUT_IT, last) => return false,
        // The words of a page, and not what is typed into it.
        ["forgot" | "reset" | "change", "password"] => return false,
        // A switch or a limit.
        ["enable" | "disable" | "use" | "skip", _] | ["max" | "min", .., "tokens"] => return false,
        [.., "redis" | "valkey" | "basic", "auth"] if is_upper_case(name) => return true,
        // A payment has one too. A header in small letters is known by its value.
        ["authorization"] if name == "authorization" => return false,
        [.., last] if SECRET_IN_CHINESE.iter().any(|word| last.ends_with(word)) => return true,
        _ => {}
    }
    let is_setting = is_upper_case(name);
    let is_harmless = words.iter().any(|word| is_in(HARMLESS, word));
    let is_secret = |word: &str| match word {
        "key" | "token" if is_harmless => false,
        // `PWD` is a shell's folder, and a lone `KEY` is a label.
        "pwd" | "key" if is_setting && words.len() == 1 => false,
        "authorization" | "cookie" => words.last() == Some(&word),
        _ if is_in(SECRET, word) || word.ends_with("password") || word.ends_with("secret") => true,
        _ => is_setting && (is_in(SECRET_IN_A_SETTING, word) || word.ends_with("token")),
    };
    let has_secret_pair = words
        .array_windows()
        .any(|[before, word]| (*word == "key" && is_in(BEFORE_KEY, before)) || matches!(*word, "pass" | "pat"));
    words.iter().any(|word| is_secret(word)) || (has_secret_pair && !is_harmless && !is_in("first second by", words[0]))
}
