//! Adds entries to a host's JSON settings and takes them out again. The rest stays as it is, comments included.

use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The keys that lead to a value.
type Keys = Vec<String>;

/// An item of the array at `within`; or, with a key, a member of the object there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    within: Keys,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    value: Value,
}

impl Entry {
    pub fn item(within: &[&str], value: Value) -> Self {
        Entry { within: within.iter().map(|key| (*key).to_owned()).collect(), key: None, value }
    }

    pub fn member(within: &[&str], key: String, value: Value) -> Self {
        Entry { key: Some(key), ..Self::item(within, value) }
    }
}

/// What Enact has done to a file, so that it undoes that and no more.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Additions {
    pub entries: Vec<Entry>,
    /// Objects and arrays that were not there.
    created: Vec<Keys>,
    /// Where OpenCode's short form, `"ask"`, became `{"*": "ask"}` to make room.
    spelt_out: Vec<Keys>,
}

pub struct Settings {
    root: CstRootNode,
    top: CstObject,
}

impl Settings {
    pub fn parse(text: &str) -> Result<Self, String> {
        let root = CstRootNode::parse(text, &Default::default()).map_err(|cause| cause.to_string())?;
        let top = root.object_value_or_create().ok_or("it is not a JSON object")?;
        Ok(Settings { root, top })
    }

    pub fn text(&self) -> String {
        self.root.to_string()
    }

    fn member_at(&self, keys: &[String]) -> Option<CstObjectProp> {
        let (last, above) = keys.split_last()?;
        above.iter().try_fold(self.top.clone(), |object, key| object.object_value(key))?.get(last)
    }

    fn value_at(&self, keys: &[String]) -> Option<Value> {
        self.member_at(keys)?.to_serde_value()
    }

    pub fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    /// The array's item. Of a group of hooks to which the user has added one, only Enact's own hook.
    fn item(&self, entry: &Entry) -> Option<CstNode> {
        let items = self.member_at(&entry.within)?.array_value()?.elements();
        let is = |node: &CstNode, value: &Value| node.to_serde_value().as_ref() == Some(value);
        let inner_hook = || {
            let own = entry.value.pointer("/hooks/0")?;
            let groups = items.iter().filter_map(|group| group.as_object()?.array_value("hooks"));
            groups.flat_map(|hooks| hooks.elements()).find(|hook| is(hook, own))
        };
        items.iter().find(|item| is(item, &entry.value)).cloned().or_else(inner_hook)
    }

    /// A member counts whatever its value, since a user's own word on it stands.
    pub fn has(&self, entry: &Entry) -> bool {
        match &entry.key {
            Some(key) => self.member_at(&entry.within).and_then(|found| found.object_value()?.get(key)).is_some(),
            None => self.item(entry).is_some(),
        }
    }

    pub fn add(&self, entry: &Entry, done: &mut Additions) -> Result<(), String> {
        if self.has(entry) {
            return Ok(());
        }
        let container = self.make_room(entry, done)?;
        let wrong_kind = |kind: &str| format!("`{}` is not {kind}", entry.within.join("."));
        match &entry.key {
            None => {
                let array = container.as_array().ok_or_else(|| wrong_kind("an array"))?;
                if array.elements().is_empty() {
                    array.ensure_multiline();
                }
                array.append(input(&entry.value));
            }
            Some(key) => {
                let object = container.as_object().ok_or_else(|| wrong_kind("an object"))?;
                // OpenCode's last match wins, so the user's own rules about Enact stay after these.
                let names: Vec<String> = object.properties().iter().filter_map(CstObjectProp::decoded_name).collect();
                let is_added = |name: &String| done.entries.iter().any(|added| added.key.as_ref() == Some(name));
                let users_own = names.iter().position(|name| name.starts_with("enact") && !is_added(name));
                object.insert(users_own.unwrap_or(names.len()), key, input(&entry.value));
            }
        }
        if !done.entries.contains(entry) {
            done.entries.push(entry.clone());
        }
        Ok(())
    }

    /// Gives the array or object that the entry goes into.
    fn make_room(&self, entry: &Entry, done: &mut Additions) -> Result<CstNode, String> {
        let mut node = CstNode::Container(jsonc_parser::cst::CstContainerNode::Object(self.top.clone()));
        for (depth, key) in entry.within.iter().enumerate() {
            let keys = entry.within[..=depth].to_vec();
            let object = node.as_object().ok_or_else(|| format!("`{}` is not an object", keys[..depth].join(".")))?;
            let member = object.get(key).unwrap_or_else(|| {
                let is_array = entry.key.is_none() && keys == entry.within;
                done.created.push(keys.clone());
                object.append(key, input(&if is_array { json!([]) } else { json!({}) }))
            });
            if let Some(Value::String(action)) = member.to_serde_value().filter(|_| entry.key.is_some()) {
                member.set_value(input(&json!({"*": action})));
                done.spelt_out.push(keys);
            }
            node = member.value().ok_or_else(|| format!("`{key}` has no value"))?;
        }
        Ok(node)
    }

    /// Takes out what Enact added and does not want any longer.
    pub fn keep_only(&self, wanted: &[Entry], done: &mut Additions) {
        for entry in done.entries.extract_if(.., |entry| !wanted.contains(entry)) {
            self.remove(&entry);
        }
        let is_unused = |keys: &mut Keys| !wanted.iter().any(|entry| entry.within.starts_with(keys));
        let created: Vec<Keys> = done.created.extract_if(.., is_unused).collect();
        // The innermost was made last, and goes first.
        for keys in created.iter().rev() {
            if self.value_at(keys).is_some_and(|value| value == json!([]) || value == json!({}))
                && let Some(member) = self.member_at(keys)
            {
                member.remove();
            }
        }
        for keys in done.spelt_out.extract_if(.., is_unused) {
            if let (Some(member), Some(Value::Object(rules))) = (self.member_at(&keys), self.value_at(&keys))
                && let (1, Some(action)) = (rules.len(), rules.get("*"))
            {
                member.set_value(input(action));
            }
        }
    }

    fn remove(&self, entry: &Entry) -> Option<()> {
        match &entry.key {
            Some(key) => {
                let member = self.member_at(&entry.within)?.object_value()?.get(key)?;
                // A user who has changed its value has made it their own.
                if member.to_serde_value()? == entry.value {
                    member.remove();
                }
            }
            None => self.item(entry)?.remove(),
        }
        Some(())
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries() -> [Entry; 3] {
        [
            Entry::item(&["permissions", "allow"], "Bash(enact a *)".into()),
            Entry::item(&["hooks", "PreToolUse"], json!({"matcher": "Bash", "hooks": [{"timeout": 10}]})),
            Entry::member(&["permission", "bash"], "enact a *".into(), "allow".into()),
        ]
    }

    fn added_to(text: &str) -> (String, Additions) {
        let (settings, mut done) = (Settings::parse(text).unwrap(), Additions::default());
        entries().iter().for_each(|entry| settings.add(entry, &mut done).unwrap());
        assert!(entries().iter().all(|entry| settings.has(entry)));
        (settings.text(), done)
    }

    #[test]
    fn adding_entries_and_taking_them_out_gives_the_file_back() {
        for text in [
            "{}",
            "{}\n",
            "{\n  // mine\n  \"model\": \"a\", /* also mine */\n  \"big\": 12345678901234567890123,\n}\n",
            "{\r\n\t\"permissions\": {\r\n\t\t\"allow\": [\r\n\t\t\t\"Read\"\r\n\t\t]\r\n\t}\r\n}\r\n",
            "{\n  \"permissions\": {\n    \"allow\": [],\n    \"deny\": []\n  },\n  \"hooks\": {}\n}",
            "{\n  \"permissions\": {\n    \"allow\": [\"Read\", \"Bash(enact a *)\"]\n  },\n  \"permission\": \"ask\"\n}",
            "{\n  \"permission\": {\n    \"bash\": \"deny\"\n  }\n}",
        ] {
            let (changed, mut done) = added_to(text);
            let settings = Settings::parse(&changed).unwrap();
            settings.keep_only(&[], &mut done);
            assert_eq!((settings.text().as_str(), done), (text, Additions::default()), "{changed}");
        }
    }

    #[test]
    fn a_users_own_rule_about_enact_still_wins() {
        let (changed, _) = added_to(r#"{"permission": {"bash": {"*": "ask", "enact a drop *": "deny"}}}"#);
        let changed: Value = serde_json::from_str(&changed).unwrap();
        let rules = changed["permission"]["bash"].as_object().unwrap();
        assert_eq!(Vec::from_iter(rules.keys()), ["*", "enact a *", "enact a drop *"]);
    }
}
