//! How an array or an object is spelt in a query, a form, a header or a path. The styles are OpenAPI's.

use serde::Deserialize;

use crate::json::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spelling {
    /// `filter[price][gte]=5`, `tags[]=a`, `lines[0][id]=7`
    Deep,
    /// An object's members stand in its place: `x=3&y=4`.
    Spread,
    /// One JSON text.
    Json,
    /// `a,b`, or `x,3,y,4`; exploded, `x=3,y=4`.
    Simple,
    /// `.a,b`; exploded, `.a.b`.
    Label,
    /// `;id=a,b`; exploded, `;id=a;id=b`.
    Matrix,
}

/// The names and values that stand for one member of a query or a form. With no style an array repeats its name, an
/// object is JSON, and null is left out.
pub(super) fn fields(name: &str, value: &Json, spelling: Option<Spelling>) -> Vec<(String, Json)> {
    let repeated =
        |name: &str, value: &Json| Vec::from_iter(value.spread().into_iter().map(|item| (name.to_owned(), item)));
    match spelling {
        _ if value.is_null() => Vec::new(),
        Some(Spelling::Deep) => in_brackets(name, value),
        Some(Spelling::Json) => vec![(name.to_owned(), value.to_string().into())],
        Some(Spelling::Spread) if value.is_object() => {
            value.entries().iter().flat_map(|(name, member)| repeated(name, member)).collect()
        }
        _ => repeated(name, value),
    }
}

fn in_brackets(name: &str, value: &Json) -> Vec<(String, Json)> {
    let inner: Vec<(String, Json)> = match value.items() {
        // With `[]`, the members of several objects could not be told apart.
        Some(items) if items.iter().all(Json::is_scalar) => {
            items.into_iter().map(|item| (String::new(), item)).collect()
        }
        Some(items) => items.into_iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        None if value.is_object() => value.entries(),
        None if value.is_null() => Vec::new(),
        None => return vec![(name.to_owned(), value.clone())],
    };
    if inner.is_empty() {
        // A form has no null, and the empty text is what clears a member.
        return vec![(name.to_owned(), "".into())];
    }
    inner.iter().flat_map(|(key, member)| in_brackets(&format!("{name}[{key}]"), member)).collect()
}

/// An array's items, or an object's names and values by turns.
pub(super) fn pieces(value: &Json) -> Vec<String> {
    match value.is_object() {
        true => value.entries().into_iter().flat_map(|(name, member)| [name, member.text()]).collect(),
        false => value.texts(),
    }
}

/// A value as one text, for a path or a header. `escape` is given each piece.
pub(super) fn in_one_text<E>(
    name: &str,
    value: &Json,
    (spelling, explodes): (Spelling, bool),
    escape: impl Fn(&str) -> Result<String, E>,
) -> Result<String, E> {
    if spelling == Spelling::Json {
        return escape(&value.to_string());
    }
    let mut pieces = pieces(value).iter().map(|piece| escape(piece)).collect::<Result<Vec<_>, E>>()?;
    if pieces.is_empty() {
        pieces.push(escape("")?);
    }
    let has_own_names = explodes && value.is_object();
    if has_own_names {
        pieces = pieces.chunks(2).map(|pair| pair.join("=")).collect();
    }
    let (start, separator) = match spelling {
        Spelling::Label if explodes => (".".to_owned(), ".".to_owned()),
        Spelling::Label => (".".to_owned(), ",".to_owned()),
        Spelling::Matrix if has_own_names => (";".to_owned(), ";".to_owned()),
        Spelling::Matrix if explodes => (format!(";{name}="), format!(";{name}=")),
        Spelling::Matrix => (format!(";{name}="), ",".to_owned()),
        _ => (String::new(), ",".to_owned()),
    };
    Ok(start + &pieces.join(&separator))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Spelling::*;
    use super::*;

    /// The table under "Style Examples" in OpenAPI 3.1.1.
    #[test]
    fn a_path_takes_the_specifications_examples() {
        let values = [json!("blue"), json!(["blue", "black"]), json!({"R": 100, "G": 200})];
        let table = [
            (Matrix, false, [";color=blue", ";color=blue,black", ";color=R,100,G,200"]),
            (Matrix, true, [";color=blue", ";color=blue;color=black", ";R=100;G=200"]),
            (Label, false, [".blue", ".blue,black", ".R,100,G,200"]),
            (Label, true, [".blue", ".blue.black", ".R=100.G=200"]),
            (Simple, false, ["blue", "blue,black", "R,100,G,200"]),
            (Simple, true, ["blue", "blue,black", "R=100,G=200"]),
        ];
        for (spelling, explodes, expected) in table {
            let spell = |value| {
                in_one_text("color", &crate::json::Json::of(value), (spelling, explodes), |piece| {
                    Ok::<_, ()>(piece.into())
                })
            };
            assert_eq!(values.each_ref().map(|value| spell(value).unwrap()), expected);
        }
    }

    #[test]
    fn brackets_go_as_deep_as_the_value() {
        let value = json!({"price": {"gte": 5}, "tags": ["a", "b"], "lines": [{"id": 7}], "note": null, "none": []});
        let fields = fields("f", &crate::json::Json::of(&value), Some(Deep));
        let fields = Vec::from_iter(fields.iter().map(|(name, value)| format!("{name}={}", value.text())));
        assert_eq!(
            fields,
            ["f[price][gte]=5", "f[tags][]=a", "f[tags][]=b", "f[lines][0][id]=7", "f[note]=", "f[none]="]
        );
    }
}
