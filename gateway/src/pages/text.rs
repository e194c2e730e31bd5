//! Other people's text on a page: escaped, whole, and with nothing hidden in it.

use std::fmt::{self, Write};

use askama::filters::{Escaper, Html, HtmlSafe};
use enact_contract::text::is_invisible;

/// Shows each invisible character as a marked code, and marks slots.
pub struct Revealed(pub String);

impl HtmlSafe for Revealed {}

impl fmt::Display for Revealed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut in_slot = false;
        for (at, c) in self.0.char_indices() {
            match c {
                _ if is_invisible(c) => write!(f, "<mark title=\"An invisible character\">U+{:04X}</mark>", c as u32)?,
                '⟦' if !in_slot && self.0[at..].contains('⟧') => {
                    in_slot = true;
                    f.write_str("<var>⟦")?;
                }
                '⟧' if in_slot => {
                    in_slot = false;
                    f.write_str("⟧</var>")?;
                }
                '<' | '>' | '&' | '"' | '\'' => Html.write_escaped_char(&mut *f, c)?,
                _ => f.write_char(c)?,
            }
        }
        Ok(())
    }
}

pub fn reveal(text: impl AsRef<str>) -> Revealed {
    Revealed(text.as_ref().to_owned())
}

/// One of Enact's messages as a sentence.
pub fn sentence(message: &str) -> String {
    let mut characters = message.trim_end_matches('.').chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).chain(['.']).collect()
}

/// A system's link, if it is one that is safe to follow.
pub fn web_link(link: &Option<String>) -> Option<String> {
    url::Url::parse(link.as_ref()?).ok().filter(|url| matches!(url.scheme(), "http" | "https")).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostile_text_stays_text_and_nothing_in_it_is_hidden() {
        assert_eq!(
            reveal("<b>\u{202E}").to_string(),
            "&#60;b&#62;<mark title=\"An invisible character\">U+202E</mark>"
        );
        assert_eq!(web_link(&Some("javascript:alert(1)".into())), None);
    }
}
