//! Files on their way to or from a system: what may be said of them, and how they stand in a request.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::json::Json;
use crate::text::is_invisible;

pub const DEFAULT_DOWNLOAD_BYTES: u64 = 64 << 20;
pub const MAX_UPLOAD_BYTES: u64 = 2 << 30;

const MARKER: &str = "enactfile";

/// A file that the gateway holds for a call. In a request, markers stand for its bytes until they are sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upload {
    /// Its name in the gateway's spool.
    pub id: String,
    /// The same for the same bytes, and unknown to the caller.
    pub fingerprint: String,
    #[serde(flatten)]
    pub shown: ShownFile,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShownFile {
    pub name: String,
    pub size: u64,
    pub sha256: String,
}

impl Upload {
    pub fn base64_marker(&self) -> String {
        format!("{MARKER}{}b", self.fingerprint)
    }

    pub fn raw_marker(&self) -> String {
        format!("{MARKER}{}r", self.fingerprint)
    }

    /// What `.args.NAME` holds.
    pub fn value(&self) -> Json {
        let mut value = Json::of(&self.shown);
        value.set("base64", self.base64_marker().into());
        value
    }

    /// The value with words in place of this file's bytes.
    pub fn describe_in(&self, value: &Json) -> Json {
        let ShownFile { name, size, sha256 } = &self.shown;
        let words = |form: &str| format!("⟦{name}{form}: {size} bytes, SHA-256 {sha256}⟧");
        let whole = map_files(value, &|file| {
            if raw_marker(file) == Some(self.raw_marker()) { words("").into() } else { file.clone() }
        });
        whole.map_strings(&|text| Some(text.replace(&self.base64_marker(), &words(" in base64")).into()))
    }
}

/// The marker for the bytes of `value`, if it is a file.
pub fn raw_marker(value: &Json) -> Option<String> {
    let marker = value.get("base64");
    Some(format!("{}r", marker.as_str().filter(|marker| marker.starts_with(MARKER))?.strip_suffix('b')?))
}

/// Replaces each file in a value.
pub fn map_files(value: &Json, replace: &dyn Fn(&Json) -> Json) -> Json {
    match value.items() {
        Some(items) => Json::array(items.iter().map(|item| map_files(item, replace))),
        None if raw_marker(value).is_some() => replace(value),
        None if value.is_object() => {
            Json::object(value.entries().into_iter().map(|(name, member)| (name, map_files(&member, replace))))
        }
        None => value.clone(),
    }
}

/// Refuses a remote path that could climb, in the forms in which a system might read it.
pub fn check_remote_path(path: &str) -> Result<(), &'static str> {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    for text in [path, &decoded] {
        if text.split('/').any(|part| part.trim() == "..") {
            return Err("cannot hold `..`");
        }
        if text.contains('\\') {
            return Err("cannot hold a backslash");
        }
        if text.contains(char::is_control) {
            return Err("cannot hold a control character");
        }
    }
    Ok(())
}

/// What a name must gain, to say that its file is in this `Content-Encoding`.
pub fn missing_suffix(name: &str, compression: &str) -> Option<&'static str> {
    let suffixes: &[_] = match compression {
        "gzip" => &[".gz", ".tgz", ".svgz"],
        "zstd" => &[".zst", ".tzst"],
        "br" => &[".br"],
        _ => &[".zz"],
    };
    (!suffixes.iter().any(|suffix| name.to_ascii_lowercase().ends_with(suffix))).then_some(suffixes[0])
}

/// Refuses a name that a system gives, unless it is one plain, visible file in the caller's folder.
pub fn check_file_name(name: &str) -> Result<(), &'static str> {
    check_remote_path(name)?;
    match name {
        _ if name.contains(char::REPLACEMENT_CHARACTER) => Err("is not UTF-8"),
        _ if name.contains('/') || name.contains(is_invisible) || name.is_empty() || name.len() > 255 => {
            Err("is not a plain file name")
        }
        _ if name.starts_with(['.', '-']) => Err("would be hidden, or be read as a flag"),
        _ => Ok(()),
    }
}

/// The file name in a `Content-Disposition` header. `filename*` wins, as RFC 6266 says.
pub fn disposition_name(header: &str) -> Option<String> {
    let mut is_quoted = false;
    let parameters = header.split(|c| {
        is_quoted ^= c == '"';
        c == ';' && !is_quoted
    });
    let parameters: Vec<(&str, &str)> = parameters.filter_map(|parameter| parameter.split_once('=')).collect();
    let value = |wanted: &str| {
        parameters
            .iter()
            .find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))
            .map(|(_, value)| value.trim().trim_matches('"'))
    };
    let extended = value("filename*").and_then(|value| value.splitn(3, '\'').nth(2));
    extended
        .map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned())
        .or_else(|| value("filename").map(str::to_owned))
}

/// Whether a system's statement of a SHA-256, in hex or base64 and with any usual label, is this digest.
pub fn states_digest(statement: &str, digest: &[u8]) -> bool {
    let labels = ["sha256:", "sha256-", "sha-256=", "sha256="];
    let statement = statement.trim().trim_matches('"');
    let label =
        labels.iter().find(|label| statement.get(..label.len()).is_some_and(|start| start.eq_ignore_ascii_case(label)));
    let stated = statement[label.map_or(0, |label| label.len())..].trim_matches(':');
    stated.eq_ignore_ascii_case(&hex::encode(digest)) || stated == STANDARD.encode(digest)
}

/// `1048576`, `500MB` or `2GiB`.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let digits = text.trim().trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == ' ');
    let unit = match text.trim()[digits.len()..].trim().to_ascii_lowercase().as_str() {
        "" | "b" => Some(1),
        "kb" => Some(1000),
        "mb" => Some(1_000_000),
        "gb" => Some(1_000_000_000),
        "k" | "kib" => Some(1 << 10),
        "m" | "mib" => Some(1 << 20),
        "g" | "gib" => Some(1 << 30),
        _ => None,
    };
    unit.and_then(|unit| digits.parse::<u64>().ok()?.checked_mul(unit))
        .ok_or_else(|| format!("`{text}` is not a whole number with a unit, such as 500MB or 2GiB"))
}

/// `64.0 MiB`
pub fn size_in_words(bytes: u64) -> String {
    match [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|(shift, _)| bytes >> shift > 0) {
        Some((shift, unit)) => format!("{:.1} {unit}", bytes as f64 / (1u64 << shift) as f64),
        None if bytes == 1 => "1 byte".to_owned(),
        None => format!("{bytes} bytes"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disposition_gives_its_name() {
        assert_eq!(disposition_name(r#"attachment; filename="a; b.zip""#).unwrap(), "a; b.zip");
        assert_eq!(
            disposition_name("inline; FILENAME=x; filename*=UTF-8''%E8%AE%B2%E4%B9%89.pdf").unwrap(),
            "讲义.pdf"
        );
        assert_eq!(disposition_name("attachment"), None);
    }

    #[test]
    fn a_digest_is_known_in_its_usual_spellings() {
        assert!(
            ["AB01", "sha256:ab01", "sha-256=:qwE=:", "\"ab01\""]
                .iter()
                .all(|statement| states_digest(statement, &[0xab, 1]))
        );
        assert!(!states_digest("ab02", &[0xab, 1]) && !states_digest("", &[0xab, 1]));
    }

    #[test]
    fn sizes_have_their_usual_units() {
        assert_eq!(["7", "500MB", "2 GiB"].map(|text| parse_size(text).unwrap()), [7, 500_000_000, 2 << 30]);
        assert!(parse_size("1.5x").is_err());
    }
}
