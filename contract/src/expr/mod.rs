//! jq expressions: a manifest's, which must end, and a caller's, which may do anything.

mod budget;
mod syntax;

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, LazyLock};

use jaq_core::data::JustLut;
use jaq_core::load::parse::{Def, Term};
use jaq_core::load::{Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Filter, Vars};
use jaq_json::Val;

use self::syntax::{fixed_path, parse, walk};
use crate::json::Json;
use crate::text::{nearest, shorten};
use crate::{Code, Result};

/// Enough to compile and run the longest source.
const STACK_BYTES: usize = 128 << 20;
/// Short enough to compile, and shallow enough to run, on any thread's stack.
const SHORT_SOURCE_BYTES: usize = 100;
const SHALLOW: usize = 40;

/// What a manifest may call. Nothing here loops or reads the outside world.
const ALLOWED: &str = "@base64 @base64d @csv @html @json @sh @text @tsv @uri @urid abs add all any arrays ascii_downcase \
    ascii_upcase booleans capture ceil contains del delpaths empty endswith error explode false first flatten floor \
    from_entries fromdate fromdateiso8601 fromjson getpath gmtime group_by gsub has implode in index indices inside \
    is_secret isempty iterables join keys keys_unsorted last length limit ltrim ltrimstr map map_values match max max_by min \
    min_by mktime not nth null nulls numbers objects pick reverse rindex round rtrim rtrimstr scalars scan select \
    setpath sort sort_by split splits sqrt startswith strftime strings strptime sub test to_entries toboolean todate \
    todateiso8601 tojson tonumber tostring trim true type unique unique_by utf8bytelength values with_entries";

/// Parts of jq that jaq leaves to its command line.
const MISSING_FROM_JAQ: &str = r#"
def @csv: map(if . == null then "" elif type == "string" then "\"\(split("\"") | join("\"\""))\"" else tostring end) | join(",");
def @tsv: map(if . == null then "" else tostring | gsub("\\\\"; "\\\\") | gsub("\t"; "\\t") | gsub("\n"; "\\n") | gsub("\r"; "\\r") end) | join("\t");
def IN(source): any(source == .; .);
def INDEX(source; key): reduce source as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def leaf_paths: paths(scalars);
"#;

static PRELUDE: LazyLock<Vec<Def>> = LazyLock::new(|| {
    let own = [MISSING_FROM_JAQ, budget::DEFINITIONS].into_iter();
    let missing =
        own.flat_map(|source| jaq_core::load::parse(source, |parser| parser.defs()).expect("the prelude parses"));
    jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(missing).collect()
});

#[derive(Clone)]
pub struct Expr(Arc<Compiled>);

struct Compiled {
    source: String,
    filter: Filter<JustLut<Val>>,
    paths: Vec<Vec<String>>,
    /// Whether it is nothing but a fixed path.
    is_path: bool,
    is_deep: bool,
}

/// jaq works by recursion, and an overflow would end the process.
pub fn on_deep_stack<T: Send>(is_needed: bool, work: impl FnOnce() -> Result<T, String> + Send) -> Result<T, String> {
    if !is_needed {
        return work();
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread.map_err(|cause| cause.to_string())?.join().map_err(|_| "jq failed".to_owned())?
    })
}

fn check_allowed(term: &mut Term<&str>) -> Result<(), String> {
    let mut refused = None;
    walk(term, &mut |term| match *term {
        Term::Def(..) => refused = Some("def"),
        Term::Recurse => refused = Some(".."),
        Term::Call(name, _) | Term::Str(Some(name), _) if !ALLOWED.split(' ').any(|allowed| allowed == name) => {
            refused = Some(name);
        }
        _ => {}
    });
    match refused {
        None => Ok(()),
        Some("now") => Err("`now` is not available in a manifest; use `.now`".into()),
        Some(name) => Err(match nearest(name, ALLOWED.split(' ')) {
            Some(near) => format!("`{name}` is not available in a manifest; did you mean `{near}`?"),
            None => {
                format!("`{name}` is not available in a manifest (a string needs double quotes, a field a dot)")
            }
        }),
    }
}

impl Expr {
    /// A manifest's expression.
    pub fn bounded(source: &str) -> Result<Self, String> {
        on_deep_stack(source.len() > SHORT_SOURCE_BYTES, || Self::compile(source, true))
    }

    /// A manifest's message is words with `\(…)` in them, which this makes a jq string. None if it starts like jq.
    pub fn quoted_words(source: &str) -> Option<String> {
        if source.starts_with(['.', '"', '(', '[']) || source.starts_with("if ") {
            return None;
        }
        let mut depth = 0;
        let mut quoted = String::from('"');
        for c in source.chars() {
            match c {
                '(' if depth > 0 || quoted.ends_with('\\') => depth += 1,
                ')' if depth > 0 => depth -= 1,
                '"' if depth == 0 => quoted.push('\\'),
                _ => {}
            }
            quoted.push(c);
        }
        Some(quoted + "\"")
    }

    /// A caller's `--jq`. Compiling it is safe anywhere; running it may never end.
    pub fn unbounded(source: &str) -> Result<Self, String> {
        on_deep_stack(source.len() > SHORT_SOURCE_BYTES, || Self::compile(source, false))
    }

    fn compile(source: &str, is_bounded: bool) -> Result<Self, String> {
        let (mut term, mut paths) = (parse(source)?, Vec::new());
        let is_deep = walk(&mut term, &mut |term| paths.extend(fixed_path(term))) > SHALLOW;
        let is_path =
            matches!((&term, fixed_path(&term)), (Term::Path(_, parts), Some(path)) if path.len() == parts.0.len());
        if is_bounded {
            check_allowed(&mut term)?;
            walk(&mut term, &mut budget::meter);
        }
        let arena = Arena::default();
        let (mut definitions, called) = definitions_for(&mut term);
        definitions.push(Def { name: "_main", args: Vec::new(), body: term });
        let modules = Loader::new(definitions).load(&arena, File { code: "_main", path: () });
        // Of two with one name, the first counts.
        let own = budget::natives().into_iter().filter(|native| is_bounded || native.0 == "fromjson");
        let natives = own.chain(jaq_core::funs()).chain(jaq_std::funs()).chain(jaq_json::funs());
        let filter = Compiler::default()
            .with_funs(natives.filter(|native| called.contains(native.0)))
            .compile(modules.map_err(|_| "it is not jq")?)
            .map_err(|errors| match errors.iter().flat_map(|(_, undefined)| undefined).next() {
                Some((name, _)) if name.starts_with('$') => format!("`{name}` is not defined"),
                Some((name, _)) => format!("`{name}` is not defined, or takes other arguments"),
                None => "it is not jq".to_owned(),
            })?;
        Ok(Expr(Arc::new(Compiled { source: source.to_owned(), filter, paths, is_path, is_deep })))
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// For each path that the expression reads under `root`, the fixed names that follow it.
    pub fn reads<'a>(&'a self, root: &'a str) -> impl Iterator<Item = &'a [String]> {
        self.0.paths.iter().filter(move |path| path[0] == root).map(|path| &path[1..])
    }

    /// Whether it is nothing but a fixed path under one of `roots`.
    pub fn is_path_under(&self, roots: &[&str]) -> bool {
        self.0.is_path && roots.contains(&self.0.paths[0][0].as_str())
    }

    /// For a caller's expression.
    pub fn outputs<'a>(&'a self, input: &Json) -> impl Iterator<Item = Result<Json, String>> + 'a {
        let context = Ctx::<JustLut<Val>>::new(&self.0.filter.lut, Vars::new([]));
        self.0.filter.id.run((context, input.0.clone())).map(|output| {
            output.map(Json).map_err(|exception| match exception.get_err() {
                Ok(error) => shorten(&Json(error.into_val()).text(), 200),
                Err(_) => "it halted".to_owned(),
            })
        })
    }

    /// The first output, or null.
    pub fn eval(&self, input: &Json) -> Result<Json> {
        let first = || self.outputs(input).next().unwrap_or(Ok(Json::NULL));
        let read = self.0.paths.iter().map(|path| input.at(path.iter().map(String::as_str)));
        let may_be_quick = self.0.is_path || (!self.0.is_deep && budget::are_small(read));
        // The same input always gives the same result, so one that is broken off is simply begun again.
        let quick = may_be_quick.then(|| budget::briefly(first)).flatten();
        let slow = || crate::heavy::run(true, || on_deep_stack(self.0.is_deep, || budget::within(first)));
        quick.unwrap_or_else(slow).map_err(|cause| {
            Code::SystemError
                .error(format!("the plugin's expression `{}` failed: {cause}", shorten(self.source().trim(), 80)))
                .hint("the system may answer differently from what the plugin expects; tell the plugin's maintainer")
        })
    }

    pub fn holds(&self, input: &Json) -> Result<bool> {
        Ok(self.eval(input)?.is_true())
    }

    /// The text of the first output, for values that only decorate an answer and so must not fail it.
    pub fn describe(&self, input: &Json) -> Option<String> {
        self.eval(input).ok()?.some_text()
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.source())
    }
}

/// The part of the prelude that a term needs, and every name it calls: the whole prelude is slow to compile.
fn definitions_for<'a>(term: &mut Term<&'a str>) -> (Vec<Def<&'a str>>, HashSet<&'a str>) {
    fn note_calls<'a>(term: &mut Term<&'a str>, called: &mut HashSet<&'a str>) {
        walk(term, &mut |term| {
            if let Term::Call(name, _) | Term::Str(Some(name), _) = term {
                called.insert(name);
            }
        });
    }
    let mut called = HashSet::new();
    note_calls(term, &mut called);
    let mut needed: Vec<Def<&str>> = Vec::new();
    if !called.is_empty() {
        // A definition calls only earlier ones, so one pass from the end finds them all.
        for definition in PRELUDE.iter().rev() {
            if called.contains(definition.name) {
                note_calls(&mut needed.push_mut(definition.clone()).body, &mut called);
            }
        }
    }
    needed.reverse();
    (needed, called)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(expr: Result<Expr, String>, input: &str) -> String {
        expr.unwrap().eval(&Json::parse(input.as_bytes()).unwrap()).unwrap().to_string()
    }

    #[test]
    fn a_manifest_cannot_loop_or_read_the_outside() {
        let hidden = [r#""\(env)""#, "{(input): 1}", ".[range(3)]", ". as {(repeat(1)): $x} | $x", "try 1 catch halt"];
        for source in ["def f: f; f", "..", "recurse", "until(false; .)", "while(true; .)", "now"].iter().chain(&hidden)
        {
            assert!(Expr::bounded(source).unwrap_err().contains("not available"), "{source}");
        }
        assert!(Expr::bounded("$ENV").is_err());
    }

    #[test]
    fn every_allowed_function_exists() {
        for name in ALLOWED.split(' ') {
            let compiles =
                ["", "(.)", "(.; .)"].iter().any(|arguments| Expr::bounded(&format!("{name}{arguments}")).is_ok());
            assert!(compiles, "{name}");
        }
    }

    #[test]
    fn paying_for_its_work_changes_no_expressions_result() {
        let input = r#"{"a":[{"n":1,"t":"x"},{"n":2,"t":"y y"}],"s":"12","big":9007199254740993}"#;
        for source in [
            ".a[].n |= . * 2",
            "del(.big | tonumber)",
            r#"["", "1 2" | fromjson]"#,
            ".a[].n *= (.a | length)",
            "del(.a[] | select(.n == 1), .s)",
            ".a[] |= empty",
            "pick(.a[0].n, .s)",
            r#"[.a[].t] | join("-")"#,
            r#".a[1].t | gsub("(?<c>y)"; "\(.c)!")"#,
            ".s | tonumber * 2",
            r#"[(1, 2) * (3, 4)]"#,
            r#"2 * "ab""#,
            "{a: {b: 1}} * {a: {c: .big}}",
            r#"{"k\(.s)": 1, s, "big"}"#,
            "reduce .a[] as {n: $n} (0; . + $n)",
            r#"@uri "x\(.a[1].t)""#,
            "(.a | first).n = 5",
            r#"try error("x") catch ."#,
            ".a | with_entries(.key |= tostring)",
        ] {
            assert_eq!(run(Expr::bounded(source), input), run(Expr::unbounded(source), input), "{source}");
        }
    }

    #[test]
    fn a_reduce_over_a_long_list_is_within_the_budget() {
        let items =
            Json::array((0..20_000).map(|id: i64| Json::object([("id", id.into()), ("text", "x".repeat(500).into())])));
        for (start, step) in [("{}", ".[$x.id | tostring] = $x"), ("[]", ". + [$x]"), ("{}", r#". + {"\($x.id)": $x}"#)]
        {
            let count = Expr::bounded(&format!("reduce .[] as $x ({start}; {step}) | length")).unwrap().eval(&items);
            assert_eq!(count.unwrap().as_count(), Some(20_000), "{step}");
        }
    }

    #[test]
    fn a_message_is_words_or_jq() {
        assert_eq!(
            run(Expr::bounded(&Expr::quoted_words(r#"no "\(.a // "x")" (yet)"#).unwrap()), r#"{"a":1}"#),
            r#""no \"1\" (yet)""#
        );
        assert_eq!(Expr::quoted_words(".a"), None);
    }

    #[test]
    fn a_caller_has_the_formats_of_jq() {
        assert_eq!(run(Expr::unbounded("@csv"), r#"[1,"a\"b",null]"#), r#""1,\"a\"\"b\",""#);
        assert_eq!(run(Expr::unbounded("@tsv"), r#"[1,"a\tb\\"]"#), r#""1\ta\\tb\\\\""#);
        assert_eq!(run(Expr::unbounded("[nan, {(1): 2}]"), "0"), r#"[null,{"1":2}]"#);
    }
}
