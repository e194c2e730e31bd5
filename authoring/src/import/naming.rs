//! Short names, grouped by resource: `issue list`, `issue create-comment`, `pull merge`.

use std::collections::{HashMap, HashSet};

use enact_contract::args::kebab;
use enact_contract::harm::{self, Harm};
use indexmap::IndexMap;
use serde_json::Value;

use super::operation::Operation;

const QUERY_VERBS: &str = "get list search query find count fetch lookup describe read show view select";
/// These change something wherever they stand.
const STRONG_VERBS: &str = "delete del remove revert rollback undo logout cancel reset purge destroy revoke disable enable restart reboot terminate \
    unpublish unbind unlock unsubscribe kill clear flush create add update save edit modify insert set";
/// These may also be nouns, or be asked about: `GET /pulls/1/merge` only checks.
const WEAK_VERBS: &str = "publish deploy release merge approve reject trigger start stop run execute send submit sync refresh promote pause resume retry \
    close open lock move copy rename transfer upload import install init register login change apply assign bind activate deactivate restore \
    archive accept invite join leave follow unfollow dismiss drain scale dispatch evaluate fail allocate bootstrap migrate generate unlink ignore";
const OTHER_VERBS: &str = "check test validate verify render parse preview plan download export ping compare is has";
/// These give a command no name, but what opens with one is no query, whatever follows: `replaceLabelList`.
const UNNAMED_CHANGES: &str = "replace overwrite upsert put patch mark reorder append";
const CHINESE_QUERIES: [&str; 7] = ["查询", "获取", "搜索", "查找", "列表", "查看", "分页"];
const CHINESE_ACTIONS: [&str; 16] = [
    "删除", "创建", "新增", "添加", "更新", "修改", "发布", "上线", "回滚", "撤销", "撤回", "重置", "取消", "注销",
    "同步", "清空",
];

fn among(word: &str, lists: &[&str]) -> bool {
    lists.iter().any(|list| list.split(' ').any(|known| known == word))
}

fn is_verb(word: &str) -> bool {
    among(word, &[QUERY_VERBS, STRONG_VERBS, WEAK_VERBS, OTHER_VERBS])
}

/// Its words, in ASCII and lower case.
fn words(text: &str) -> Vec<String> {
    kebab(text)
        .split('-')
        .map(|word| word.replace(|c: char| !c.is_ascii_alphanumeric(), ""))
        .filter(|word| !word.is_empty())
        .collect()
}

fn singular(word: &str) -> String {
    match word {
        _ if word.len() < 4
            || ["ss", "us", "is", "news", "series", "alias"].iter().any(|ending| word.ends_with(ending)) =>
        {
            word.to_owned()
        }
        _ if word.ends_with("ies") && !word.ends_with("okies") && !word.ends_with("ovies") => {
            format!("{}y", &word[..word.len() - 3])
        }
        _ if ["sses", "uses", "xes", "ches", "shes"].iter().any(|ending| word.ends_with(ending))
            && !word.ends_with("caches") =>
        {
            word[..word.len() - 2].to_owned()
        }
        _ => word.strip_suffix('s').unwrap_or(word).to_owned(),
    }
}

/// A literal segment of a path.
#[derive(Clone)]
struct Noun {
    words: Vec<String>,
    /// The parameters that follow it.
    picks: Vec<String>,
}

impl Noun {
    fn name(&self, keeps_plural: bool) -> String {
        let mut words = self.words.clone();
        words.last_mut().filter(|_| !keeps_plural).into_iter().for_each(|last| *last = singular(last));
        words.join("-")
    }
}

fn nouns(operation: &Operation) -> Vec<Noun> {
    let (path, query) = operation.path.split_once('?').unwrap_or((&operation.path, ""));
    let mut nouns: Vec<Noun> = Vec::new();
    // `{id}:commit` and `?Action=List` name the action as a last segment would.
    let actions = query
        .split('&')
        .filter_map(|pair| pair.split_once('='))
        .filter(|(name, _)| !name.eq_ignore_ascii_case("version"))
        .map(|(_, value)| value);
    for segment in path.split(['/', ':']).chain(actions) {
        let is_version = segment.strip_prefix(['v', 'V']).unwrap_or(segment).starts_with(|c: char| c.is_ascii_digit());
        match (segment.contains('{'), nouns.last_mut()) {
            (true, Some(last)) => last.picks.push(words(segment).join("-")),
            (false, _) if !is_version => {
                let bare = [".json", ".do", ".action", ".php"]
                    .iter()
                    .find_map(|ending| segment.strip_suffix(ending))
                    .unwrap_or(segment);
                let parts = bare.split('.').map(|part| Noun { words: words(part), picks: Vec::new() });
                nouns.extend(parts.filter(|noun| !noun.words.is_empty()));
            }
            _ => {}
        }
    }
    // `/createAuthor` is the resource `author` and the action `create`.
    if let [only] = &mut nouns[..]
        && only.words.len() > 1
        && only.picks.is_empty()
        && among(&only.words[0], &[QUERY_VERBS, STRONG_VERBS])
    {
        let resource = Noun { words: only.words.split_off(1), picks: Vec::new() };
        nouns.insert(0, resource);
    } else if let [first, second] = &nouns[..]
        && first.picks.is_empty()
        && second.picks.is_empty()
        && among(&first.words.join("-"), &[QUERY_VERBS, OTHER_VERBS])
    {
        // So is `/validate/job`, the other way round.
        nouns.swap(0, 1);
    }
    nouns
}

/// The verb that its id, or else its summary, leads with.
fn stated_verb(operation: &Operation) -> Option<String> {
    let of_id = words(operation.text("operationId"))
        .into_iter()
        .take(4)
        .find(|word| is_verb(word) && !among(word, &["release", "run", "archive", "invite", "login"]));
    let of_summary = || {
        words(operation.text("summary").split(' ').next()?)
            .pop()
            .map(|word| if is_verb(&word) { word } else { singular(&word) })
    };
    of_id.or_else(|| of_summary().filter(|word| is_verb(word)))
}

/// The first word of the path's last segment, if no parameter follows it or it is surely a verb.
fn path_verb(nouns: &[Noun]) -> Option<&str> {
    let last = nouns.last()?;
    let word = last.words[0].as_str();
    (is_verb(word) && (last.picks.is_empty() || among(word, &[STRONG_VERBS, QUERY_VERBS, "promote pause fail cancel"])))
        .then_some(word)
}

pub fn is_named_as_action(operation: &Operation) -> bool {
    let as_graded = harm::Operation {
        method: "GET",
        path: &operation.path,
        command: "",
        summary: operation.text("summary"),
        args: &[],
    };
    // One that gives a secret is confirmed as a write is, but it is still named as a read.
    if harm::grade(&as_graded).harm.is_some_and(|harm| harm != Harm::Exposed) {
        return true;
    }
    let (nouns, stated, summary) = (nouns(operation), stated_verb(operation), operation.text("summary"));
    let opens_as_read = words(summary)
        .first()
        .is_some_and(|word| among(&singular(word), &[QUERY_VERBS, OTHER_VERBS, "return retrieve"]));
    let id = words(operation.text("operationId"));
    let opens_as_read = opens_as_read || id.iter().skip(1).any(|word| among(word, &[QUERY_VERBS, "check"]));
    // A word that also names a resource, as `stop` does in `/stops/{id}`, is no verb.
    let names_resource = |verb: &String| {
        nouns
            .iter()
            .enumerate()
            .flat_map(|(at, noun)| &noun.words[usize::from(at + 1 == nouns.len() && path_verb(&nouns).is_some())..])
            .any(|word| singular(word) == *verb)
    };
    let stated = stated.filter(|verb| !names_resource(verb));
    let reads = opens_as_read
        || stated.as_deref().is_some_and(|verb| among(verb, &[QUERY_VERBS, OTHER_VERBS]))
        || CHINESE_QUERIES.iter().any(|word| summary.contains(word));
    let changes = stated.as_deref().is_some_and(|verb| among(verb, &[STRONG_VERBS, WEAK_VERBS]))
        || CHINESE_ACTIONS.iter().any(|word| summary.starts_with(word));
    // `revertcoderelease` has no word boundary to go by.
    let is_run_together = |word: &str| {
        ["revert", "rollback", "undo", "delete", "remove"]
            .iter()
            .any(|verb| word.strip_prefix(verb).is_some_and(|rest| rest.len() > 3))
    };
    let last = nouns.last().map_or(&[][..], |noun| &noun.words);
    match path_verb(&nouns) {
        Some(verb) if among(verb, &[QUERY_VERBS]) => false,
        // `/update-history` is a thing, where `/delete` and `/deleteUser` are deeds.
        Some(verb) if among(verb, &[STRONG_VERBS]) => {
            !reads
                || last.len() == 1
                || among(verb, &["delete del remove revert rollback undo"])
                    && stated.as_deref() == Some("get")
                    && summary.is_empty()
        }
        Some(verb) if among(verb, &[WEAK_VERBS]) => !reads && (changes || verb != "release"),
        _ => {
            last.first().is_some_and(|word| is_run_together(word))
                || (!reads
                    && (changes || last.last().is_some_and(|word| among(word, &[STRONG_VERBS]) && word != "set")))
        }
    }
}

pub fn is_named_as_query(operation: &Operation) -> bool {
    let nouns = nouns(operation);
    let last = nouns.last().map_or(&[][..], |noun| &noun.words);
    let summary = operation.text("summary");
    let verb = path_verb(&nouns).map(str::to_owned).or_else(|| stated_verb(operation));
    let changes = last.iter().chain(&words(operation.text("operationId"))).any(|word| among(word, &[STRONG_VERBS]))
        || opens_with(operation.text("operationId"), &[UNNAMED_CHANGES])
        || opens_with(summary, &[UNNAMED_CHANGES, STRONG_VERBS])
        || CHINESE_ACTIONS.iter().any(|word| summary.contains(word));
    !changes
        && verb.map_or_else(
            || {
                CHINESE_QUERIES.iter().any(|word| summary.contains(word))
                    || last.last().is_some_and(|word| word == "list" || word == "page")
            },
            |verb| among(&verb, &[QUERY_VERBS]),
        )
}

fn opens_with(text: &str, verbs: &[&str]) -> bool {
    words(text).first().is_some_and(|word| among(&singular(word), verbs))
}

/// Whether it is a write, and not a query that is sent by POST.
fn is_change(operation: &Operation) -> bool {
    match operation.method.as_str() {
        "GET" => is_named_as_action(operation),
        "POST" => {
            let summary = operation.text("summary");
            !is_named_as_query(operation) && !CHINESE_QUERIES.iter().any(|word| summary.starts_with(word))
        }
        "PUT" | "PATCH" | "DELETE" => true,
        _ => false,
    }
}

/// Whether a name that opens with this verb would pass a write off as a read.
fn misleads(verb: &str, operation: &Operation) -> bool {
    among(verb, &[QUERY_VERBS]) && is_change(operation)
}

/// The stated verb, unless it is really a noun, as `list` is in `replaceLabelList` and `check` in `checkCreate`.
fn verb_to_name_by(operation: &Operation) -> Option<String> {
    let stated = stated_verb(operation)?;
    if !among(&stated, &[QUERY_VERBS, OTHER_VERBS]) || !is_change(operation) {
        return Some(stated);
    }
    let changing = words(operation.text("operationId")).into_iter().find(|word| among(word, &[STRONG_VERBS]));
    changing.or_else(|| (!misleads(&stated, operation)).then_some(stated))
}

/// Its id as the last word of a name, if it has one that does not mislead.
fn id_as_name(operation: &Operation) -> Option<String> {
    let words = words(operation.text("operationId"));
    (!misleads(words.first()?, operation)).then(|| words.join("-"))
}

/// A summary for an operation that has none.
pub fn in_words(operation: &Operation) -> String {
    Some(words(operation.text("operationId")).join(" "))
        .filter(|words| !words.is_empty())
        .unwrap_or_else(|| format!("{} {}", operation.method, operation.path))
}

/// `resource action`, from the nouns that are left.
fn name(operation: &Operation, nouns: &[Noun]) -> String {
    let stated = verb_to_name_by(operation);
    let is_action = nouns.len() > 1
        && path_verb(nouns).is_some_and(|verb| {
            !misleads(verb, operation)
                && (operation.method != "DELETE" || among(verb, &["delete del remove"]))
                && (operation.method != "GET"
                    || is_named_as_action(operation)
                    || among(verb, &[QUERY_VERBS, OTHER_VERBS]))
        });
    let Some((first, rest)) = nouns.split_first() else {
        let method = operation.method.to_lowercase();
        let by_method = if misleads(&method, operation) { "run".to_owned() } else { method };
        return format!("root {}", id_as_name(operation).unwrap_or(by_method));
    };
    let last = rest.last().unwrap_or(first);
    let is_collection =
        last.picks.is_empty() && (last.name(false) != last.name(true) || stated.as_deref() == Some("list"));
    let group = first.name(false);
    let (verb, things) = if is_action {
        // `/user/deleteUser` need not say "user" twice.
        let own: Vec<&str> = last.words[1..]
            .iter()
            .filter(|word| !first.words.iter().any(|known| singular(known) == singular(word)))
            .map(String::as_str)
            .collect();
        let between = rest[..rest.len() - 1].iter().map(|noun| noun.name(false));
        (last.words[0].clone(), between.chain(own.into_iter().map(str::to_owned)).collect::<Vec<_>>())
    } else {
        let stated = stated.filter(|verb| !among(verb, &["is has del"]));
        let verb = match (operation.method.as_str(), stated) {
            ("GET", _) if operation.is_link_download => "download".to_owned(),
            ("GET", Some(verb))
                if is_named_as_action(operation) || among(&verb, &["search check download export compare"]) =>
            {
                verb
            }
            ("GET", _) if is_named_as_action(operation) => "run".to_owned(),
            ("GET", _) => if is_collection { "list" } else { "get" }.to_owned(),
            ("DELETE", Some(verb)) if among(&verb, &["remove cancel stop revoke unfollow leave clear purge"]) => verb,
            ("POST" | "PUT", Some(verb)) => verb.replace("edit", "update").replace("modify", "update"),
            ("POST", None) => if last.picks.is_empty() { "create" } else { "update" }.to_owned(),
            ("PUT" | "PATCH", _) => "update".to_owned(),
            (method, _) => method.to_lowercase(),
        };
        let keeps_plural =
            |index: usize| index + 1 == rest.len() && last.picks.is_empty() && !among(&verb, &["create add"]);
        let things = rest.iter().enumerate().map(|(index, noun)| noun.name(keeps_plural(index)));
        (verb.clone(), things.filter(|thing| !thing.starts_with(&verb) && *thing != group).collect())
    };
    format!("{group} {}", [verb].into_iter().chain(things).collect::<Vec<_>>().join("-"))
}

/// A name for each operation. One that has had a name keeps it.
pub fn assign(operations: &[Operation], known: &IndexMap<String, (String, Value)>) -> Vec<String> {
    let mut paths: Vec<Vec<Noun>> = operations.iter().map(nouns).collect();
    // A prefix that every path has, such as /api, says nothing, unless it is what verbs act on: /user/get, /user/add.
    let is_deed = |path: &&Vec<Noun>| path.len() == 2 && path[1].words.len() == 1 && path_verb(path).is_some();
    while paths.iter().all(|path| path.len() > 1 && path[0].words == paths[0][0].words)
        && paths.first().is_some_and(|path| path[0].picks.is_empty())
        && paths.iter().filter(is_deed).count() * 2 <= paths.len()
    {
        paths.iter_mut().for_each(|path| drop(path.remove(0)));
    }
    // A resource that holds most of the API, as /repos/{owner}/{repo} does, would make one huge group.
    let mut children: HashMap<Vec<String>, HashSet<Vec<String>>> = HashMap::new();
    let mut sizes: HashMap<Vec<String>, usize> = HashMap::new();
    for path in paths.iter().filter(|path| path.len() > 1) {
        children.entry(path[0].words.clone()).or_default().insert(path[1].words.clone());
        *sizes.entry(path[0].words.clone()).or_default() +=
            usize::from(!path[0].picks.is_empty() || among(&path[0].words.join("-"), &["api apis rest"]));
    }
    let is_container = |noun: &Noun| {
        sizes.get(&noun.words).is_some_and(|size| size * 4 > paths.len()) && children[&noun.words].len() >= 10
    };
    let mut uses: HashMap<(Vec<String>, Vec<String>), usize> = HashMap::new();
    paths
        .iter()
        .filter(|path| path.len() > 1)
        .for_each(|path| *uses.entry((path[0].words.clone(), path[1].words.clone())).or_default() += 1);

    let mut taken: HashSet<String> = known.values().map(|(name, _)| name.clone()).collect();
    let mut names = vec![String::new(); operations.len()];
    // Shorter paths choose first. Of two lists of one thing, the narrower is the usual one, and the other lists all.
    let mut order: Vec<usize> = (0..operations.len()).collect();
    order.sort_by_key(|index| {
        let (operation, path) = (&operations[*index], &paths[*index]);
        let parameters = operation.path.matches('{').count() as isize;
        let is_nested_list = operation.method == "GET" && path.len() > 2 && path[path.len() - 1].picks.is_empty();
        (path.len(), operation.source["deprecated"] == true, if is_nested_list { -parameters } else { parameters })
    });
    for index in order {
        let (operation, path) = (&operations[index], &paths[index]);
        if let Some((name, _)) = known.get(&operation.key) {
            names[index].clone_from(name);
            continue;
        }
        let stands_alone = path.len() > 1
            && is_container(&path[0])
            && uses[&(path[0].words.clone(), path[1].words.clone())] > 2
            && (path.len() > 2 || path_verb(path).is_none());
        let short = name(operation, &path[usize::from(stands_alone)..]);
        let (group, action) = short.split_once(' ').unwrap_or_default();
        let picked = path.iter().rev().filter_map(|noun| noun.picks.last()).map(|pick| format!("{short}-by-{pick}"));
        let by_id = id_as_name(operation).map(|id| format!("{group} {id}"));
        let by_method = format!("{group} {action}-{}", operation.method.to_lowercase());
        let spans_all = path.len() > 2 && path[path.len() - 2].picks.is_empty();
        let of_all =
            action.strip_prefix("list-").filter(|_| spans_all).map(|things| format!("{group} list-all-{things}"));
        let choices = [short.clone()]
            .into_iter()
            .chain(of_all)
            .chain(picked.take(2))
            .chain([name(operation, path)])
            .chain(by_id)
            .chain([by_method]);
        let fit = |name: String, number: &str| {
            name.split(' ').map(|word| word[..word.len().min(58)].trim_end_matches('-')).collect::<Vec<_>>().join(" ")
                + number
        };
        let mut choices =
            choices.map(|name| fit(name, "")).chain((2..).map(|number| fit(short.clone(), &format!("-{number}"))));
        names[index] = choices.find(|name| taken.insert(name.clone())).unwrap_or_default();
    }
    names
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::import::{Description, operation};

    /// The name of the one operation in a description.
    fn name_of(request: &str, id: &str, summary: &str) -> String {
        let (method, path) = request.split_once(' ').unwrap();
        let item = json!({method.to_lowercase(): {"operationId": id, "summary": summary}});
        let text = json!({"openapi": "3.0.3", "paths": {path: item}}).to_string();
        let description = Description::read("api.json", &|_| Ok(text.clone().into_bytes())).unwrap();
        let operations = operation::all(&description, &mut Vec::new());
        assign(&operations, &IndexMap::new()).remove(0)
    }

    #[test]
    fn a_write_never_gets_a_name_that_reads_as_a_read() {
        for (request, id, summary, expected) in [
            ("PUT /boards/{id}/labels", "replaceLabelList", "Replace a board's labels", "board update-labels"),
            ("POST /boards/{id}/labels", "replaceLabelList", "", "board create-label"),
            ("POST /boards/{id}/labels", "labelListAdd", "", "board add-label"),
            ("PATCH /boards/{id}/view", "", "", "board update-view"),
            ("PUT /notifications", "notifyReadList", "Mark notifications as read", "notification update"),
            ("POST /users", "getOrCreateUser", "", "user create"),
            ("POST /checks", "check_create", "", "check create"),
            ("GET /jobs/{id}/revertcode", "", "", "job run-revertcode"),
            ("PUT /", "listReplace", "", "root put"),
        ] {
            assert_eq!(name_of(request, id, summary), expected, "{request} {id}");
        }
    }

    #[test]
    fn a_query_sent_by_post_keeps_its_verb() {
        assert_eq!(name_of("POST /pets/search", "searchPets", "Search the pets"), "pet search");
        assert_eq!(name_of("POST /jobs/{id}/getHistory", "", "查询回滚记录"), "job get-history");
    }
}
