//! The credentials that a description asks for. They are the system's, and never a caller's.

use enact_contract::secrets::names::{ends_in_a_secret, names_a_secret};
use indexmap::IndexMap;
use serde_json::Value;

use super::Description;
use super::operation::Operation;

/// In the order in which they are preferred, where several would do.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Credential {
    Bearer,
    /// In `Authorization`, after other words than `Bearer`.
    Prefixed(&'static str),
    Header(String),
    Basic,
    Query(String),
    Cookie(String),
}

#[derive(Default)]
pub struct Security {
    /// Those that go together, and serve the most operations.
    chosen: Vec<Credential>,
    declared: Vec<Credential>,
    repeated: Vec<Credential>,
}

impl Credential {
    fn of_scheme(scheme: &Value) -> Option<Self> {
        let is_basic = scheme["scheme"].as_str().is_some_and(|scheme| scheme.eq_ignore_ascii_case("basic"));
        match scheme["type"].as_str()? {
            "basic" => Some(Credential::Basic),
            "http" if is_basic => Some(Credential::Basic),
            "apiKey" => {
                // Only the prose says what stands before the key.
                let prose = scheme["description"].as_str().unwrap_or_default();
                let prefixes = [("Token token=", "Token token="), ("\"Token\"", "Token "), ("`Token ", "Token ")];
                match (Self::at(scheme)?, prefixes.iter().find(|(words, _)| prose.contains(words))) {
                    (Credential::Bearer, Some((_, prefix))) => Some(Credential::Prefixed(prefix)),
                    (key, _) => Some(key),
                }
            }
            "mutualTLS" => None,
            _ => Some(Credential::Bearer),
        }
    }

    /// For a key's scheme or a parameter, which both have `in` and `name`.
    fn at(place: &Value) -> Option<Self> {
        let name = place["name"].as_str()?.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c), "");
        match place["in"].as_str()? {
            "header" if name.eq_ignore_ascii_case("authorization") => Some(Credential::Bearer),
            "header" => Some(Credential::Header(name)),
            "query" => Some(Credential::Query(name)),
            "cookie" => Some(Credential::Cookie(name)),
            _ => None,
        }
    }

    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Credential::Header(one), Credential::Header(other)) => one.eq_ignore_ascii_case(other),
            _ => self == other,
        }
    }

    fn flags(&self) -> String {
        let kind = match self {
            Credential::Bearer => "bearer".to_owned(),
            Credential::Prefixed(prefix) => format!("header --auth-name Authorization --auth-prefix '{prefix}'"),
            Credential::Basic => "basic --auth-name USER".to_owned(),
            Credential::Header(name) => format!("header --auth-name {name}"),
            Credential::Query(name) => format!("query --auth-name {name}"),
            Credential::Cookie(name) => format!("cookie --auth-name {name}"),
        };
        format!("--auth {kind} --secret-stdin")
    }
}

pub fn sounds_secret(name: &str) -> bool {
    names_a_secret(name) && (ends_in_a_secret(name) || name.to_lowercase().ends_with("apikey"))
}

impl Security {
    pub fn of(description: &Description, operations: &[Operation]) -> Self {
        let root = &description.root;
        let schemes = root.get("securityDefinitions").unwrap_or(&root["components"]["securitySchemes"]);
        let named = |name: &String| Credential::of_scheme(description.resolve(&schemes[name]));
        let declared: Vec<Credential> =
            schemes.as_object().into_iter().flatten().filter_map(|(name, _)| named(name)).collect();

        let mut served: IndexMap<Vec<Credential>, usize> = IndexMap::new();
        for operation in operations {
            let ways = operation.source.get("security").unwrap_or(&root["security"]).as_array().into_iter().flatten();
            let ways = ways
                .filter_map(Value::as_object)
                .map(|way| Vec::from_iter(way.keys().filter_map(named).collect::<indexmap::IndexSet<_>>()));
            for way in ways.filter(|way| !way.is_empty()).collect::<indexmap::IndexSet<_>>() {
                *served.entry(way).or_default() += 1;
            }
        }
        let best = served.into_iter().min_by_key(|(way, count)| (std::cmp::Reverse(*count), way.len(), way.clone()));
        let repeated = repeated_parameters(operations);
        let chosen = match (best, declared.iter().min()) {
            (Some((way, _)), _) => way,
            (None, Some(first)) => vec![first.clone()],
            (None, None) => repeated.iter().take(1).cloned().collect(),
        };
        Security { chosen, declared, repeated }
    }

    /// The flags of `enact system add`, for each credential.
    pub fn flags(&self) -> Vec<String> {
        self.chosen.iter().map(Credential::flags).collect()
    }

    /// Whether it is a header that only repeats a scheme, and so gets no flag.
    pub fn fills(&self, parameter: &Value) -> bool {
        let Some(own) = Credential::at(parameter) else { return false };
        let is_key = matches!(own, Credential::Header(_)) && self.declared.iter().any(|known| known.is_same(&own));
        own == Credential::Bearer || is_key
    }

    /// Whether the parameter is one way to give a credential, so that a caller whose system has one needs none.
    pub fn makes_optional(&self, parameter: &Value) -> bool {
        Credential::at(parameter)
            .is_some_and(|own| self.declared.iter().chain(&self.repeated).any(|known| known.is_same(&own)))
    }
}

/// Some descriptions have no scheme for a credential, and repeat it as a parameter on most operations.
fn repeated_parameters(operations: &[Operation]) -> Vec<Credential> {
    let mut uses: IndexMap<&str, Vec<Credential>> = IndexMap::new();
    for parameter in operations.iter().flat_map(|operation| &operation.parameters) {
        if let Some(name) = parameter["name"].as_str() {
            uses.entry(name).or_default().extend(Credential::at(parameter));
        }
    }
    uses.retain(|name, places| places.len() * 2 > operations.len() && sounds_secret(name));
    Vec::from_iter(uses.into_values().flatten().collect::<indexmap::IndexSet<_>>())
}
