//! Finds the APIs that a final path could mean, in time that does not grow with their number.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;

use super::Api;

/// A parameter inside one segment, and one that may span several.
const ONE: char = '\0';
const MANY: char = '\u{1}';

pub struct ApiIndex<T> {
    /// Segments of plain text, in lower case.
    literal: HashMap<String, ApiIndex<T>>,
    /// Segments with parameters, each of which is `ONE` or `MANY`.
    patterned: Vec<(String, ApiIndex<T>)>,
    /// The APIs that end here.
    here: Vec<(Api, T)>,
}

impl<T> Default for ApiIndex<T> {
    fn default() -> Self {
        ApiIndex { literal: HashMap::new(), patterned: Vec::new(), here: Vec::new() }
    }
}

impl<T> ApiIndex<T> {
    pub fn insert(&mut self, api: Api, value: T) {
        let template = api.template(|_, spans| if spans { MANY } else { ONE }.to_string());
        let node = segments(&template).into_iter().fold(self, |node, segment| {
            if !segment.contains([ONE, MANY]) {
                return node.literal.entry(segment).or_default();
            }
            let index = node.patterned.iter().position(|(known, _)| *known == segment).unwrap_or_else(|| {
                node.patterned.push((segment, ApiIndex::default()));
                node.patterned.len() - 1
            });
            &mut node.patterned[index].1
        });
        node.here.push((api, value));
    }

    /// The APIs that match, read as loosely as a server might: in any letter
    /// case, and with an encoded slash both as text and as a slash.
    pub fn matching(&self, method: &str, path: &str, query: &[(String, String)]) -> Vec<&(Api, T)> {
        let mut found = Vec::new();
        let as_text = segments(path);
        self.collect(&as_text, &mut found);
        if as_text.iter().any(|segment| segment.contains(['/', '\\'])) {
            let split = as_text.iter().flat_map(|segment| segment.split(['/', '\\'])).filter(|part| !part.is_empty());
            self.collect(&split.map(str::to_owned).collect::<Vec<_>>(), &mut found);
        }
        let has = |(name, value): &(String, String)| {
            query.iter().any(|(n, v)| n.eq_ignore_ascii_case(name) && v.eq_ignore_ascii_case(value))
        };
        found.retain(|(api, _)| api.method == method && api.fixed_query.iter().all(has));
        found
    }

    fn collect<'a>(&'a self, segments: &[String], found: &mut Vec<&'a (Api, T)>) {
        let Some((segment, rest)) = segments.split_first() else { return found.extend(&self.here) };
        let bare = segment.split_once(';').and_then(|(bare, _)| self.literal.get(bare));
        self.literal.get(segment).into_iter().chain(bare).for_each(|node| node.collect(rest, found));
        for (pattern, node) in &self.patterned {
            let most = if pattern.contains(MANY) { segments.len() } else { 1 };
            (1..=most)
                .filter(|taken| fits(pattern, &segments[..*taken].join("/")))
                .for_each(|taken| node.collect(&segments[taken..], found));
        }
    }
}

fn segments(path: &str) -> Vec<String> {
    path.split('/')
        .filter(|segment| !segment.is_empty())
        .map(|segment| percent_decode_str(segment).decode_utf8_lossy().to_lowercase())
        .collect()
}

fn fits(pattern: &str, text: &str) -> bool {
    let [first, middle @ .., last] = &pattern.split([ONE, MANY]).collect::<Vec<_>>()[..] else { return false };
    let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.iter().fold(inner, |rest, piece| Some(rest?.split_once(piece)?.1)).is_some()
}
