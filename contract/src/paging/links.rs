//! The `Link` header of RFC 8288.

use indexmap::IndexMap;

use crate::json::Json;

fn parameter<'a>(parameters: &'a str, wanted: &str) -> Option<&'a str> {
    let mut pairs = parameters.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, value) = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))?;
    Some(value.trim_matches(['"', '\'', ',', ' ']))
}

/// The target of `rel="next"`.
pub fn next_link(links: &str) -> Option<&str> {
    let is_next = |parameters: &str| {
        let mut relations = parameter(parameters, "rel").unwrap_or_default().split(' ');
        // Some systems always link onward, and say beside it whether anything is there.
        relations.any(|relation| relation.eq_ignore_ascii_case("next"))
            && parameter(parameters, "results") != Some("false")
    };
    let mut each = links.split('<').filter_map(|link| link.split_once('>'));
    each.find(|(_, parameters)| is_next(parameters)).map(|(target, _)| target)
}

/// As an object of arrays.
pub fn query_of(link: &str) -> Json {
    let without_fragment = link.split('#').next().unwrap_or_default();
    let query = without_fragment.split_once('?').map_or("", |(_, query)| query);
    let mut values: IndexMap<String, Vec<Json>> = IndexMap::new();
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        values.entry(name.into_owned()).or_default().push(value.as_ref().into());
    }
    Json::object(values.into_iter().map(|(name, all)| (name, Json::array(all))))
}
