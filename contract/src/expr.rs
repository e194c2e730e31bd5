//! jq expressions: a manifest's, which must end, and a caller's, which may do anything.

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, LazyLock};

use jaq_core::data::JustLut;
use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Def, Pattern, Term};
use jaq_core::load::{Arena, File, Lexer, Loader, Parser};
use jaq_core::path::Part;
use jaq_core::{Compiler, Ctx, Filter, Vars};
use jaq_json::Val;

use crate::json::Json;
use crate::text::{nearest, shorten};
use crate::{Code, Result};

/// jaq parses and compiles by recursion, so the length of the source bounds the stack it needs.
pub const MAX_SOURCE_BYTES: usize = 4096;
/// Enough stack to compile any source up to that length.
pub const STACK_BYTES: usize = 64 << 20;

/// What a manifest may call. jaq cannot be interrupted, so nothing here loops or reads the outside world.
const ALLOWED: &str = "@base64 @base64d @csv @html @json @sh @text @tsv @uri @urid abs add all any arrays ascii_downcase \
    ascii_upcase booleans capture ceil contains del delpaths empty endswith error explode false first flatten floor \
    from_entries fromdate fromdateiso8601 fromjson getpath gmtime group_by gsub has implode in index indices inside \
    isempty iterables join keys keys_unsorted last length limit ltrim ltrimstr map map_values match max max_by min \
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
    let missing = jaq_core::load::parse(MISSING_FROM_JAQ, |parser| parser.defs()).expect("the prelude parses");
    jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(missing).collect()
});

#[derive(Clone)]
pub struct Expr(Arc<Compiled>);

struct Compiled {
    source: String,
    filter: Filter<JustLut<Val>>,
    paths: Vec<Vec<String>>,
}

impl Expr {
    /// A manifest's expression.
    pub fn bounded(source: &str) -> Result<Self, String> {
        let term = parse(source)?;
        let mut refused = None;
        walk(&term, &mut |term| match term {
            Term::Def(..) => refused = Some("def"),
            Term::Recurse => refused = Some(".."),
            Term::Call(name, _) | Term::Str(Some(name), _) if !ALLOWED.split(' ').any(|allowed| allowed == *name) => {
                refused = Some(name);
            }
            _ => {}
        });
        match refused {
            None => Self::compile(source, &term),
            Some("now") => Err("`now` is not available in a manifest; use `.now`".into()),
            Some(name) => Err(match nearest(name, ALLOWED.split(' ')) {
                Some(near) => format!("`{name}` is not available in a manifest; did you mean `{near}`?"),
                None => {
                    format!("`{name}` is not available in a manifest (a string needs double quotes, a field a dot)")
                }
            }),
        }
    }

    /// A manifest's message: jq if it starts like jq, else words with `\(…)` in them.
    pub fn message(source: &str) -> Result<Self, String> {
        if source.starts_with(['.', '"', '(', '[']) || source.starts_with("if ") {
            return Self::bounded(source);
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
        Self::bounded(&(quoted + "\""))
    }

    /// A caller's `--jq`. Compiling it is safe anywhere; running it may never end.
    pub fn unbounded(source: &str) -> Result<Self, String> {
        Self::compile(source, &parse(source)?)
    }

    fn compile(source: &str, term: &Term<&str>) -> Result<Self, String> {
        let arena = Arena::default();
        let (definitions, called) = definitions_for(term);
        let modules = Loader::new(definitions).load(&arena, File { code: source, path: () });
        let natives = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
        let filter = Compiler::default()
            .with_funs(natives.filter(|native| called.contains(native.0)))
            .compile(modules.map_err(|_| "it is not jq")?)
            .map_err(|errors| match errors.iter().flat_map(|(_, undefined)| undefined).next() {
                Some((name, _)) if name.starts_with('$') => format!("`{name}` is not defined"),
                Some((name, _)) => format!("`{name}` is not defined, or takes other arguments"),
                None => "it is not jq".to_owned(),
            })?;
        let mut paths = Vec::new();
        walk(term, &mut |term| paths.extend(fixed_path(term)));
        Ok(Expr(Arc::new(Compiled { source: source.to_owned(), filter, paths })))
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
        let Ok(term @ Term::Path(_, parts)) = &parse(self.source()) else { return false };
        fixed_path(term).is_some_and(|path| path.len() == parts.0.len() && roots.contains(&path[0].as_str()))
    }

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
        self.outputs(input).next().unwrap_or(Ok(Json::NULL)).map_err(|cause| {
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

fn parse(source: &str) -> Result<Term<&str>, String> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(format!("it is longer than {MAX_SOURCE_BYTES} bytes"));
    }
    let expected = |what: &str, rest: &str| match rest.trim() {
        "" => format!("expected {what} at its end"),
        rest => format!("expected {what} at `{}`", shorten(rest, 20)),
    };
    let tokens = Lexer::new(source).lex().map_err(|errors| expected(errors[0].0.as_str(), errors[0].1))?;
    let term = Parser::new(&tokens).parse(|parser| parser.term());
    term.map_err(|errors| expected(errors[0].0.as_str(), errors[0].1.map_or("", |token| token.0)))
}

/// The part of the prelude that a term needs, and every name it calls: the whole prelude is slow to compile.
fn definitions_for<'a>(term: &Term<&'a str>) -> (Vec<Def<&'a str>>, HashSet<&'a str>) {
    fn note_calls<'a>(term: &Term<&'a str>, called: &mut HashSet<&'a str>) {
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
                note_calls(&definition.body, &mut called);
                needed.push(definition.clone());
            }
        }
    }
    needed.reverse();
    (needed, called)
}

/// `["steps", "job", "id"]` for `.steps.job.id[0]`.
fn fixed_path(term: &Term<&str>) -> Option<Vec<String>> {
    let Term::Path(base, path) = term else { return None };
    let names = path.0.iter().map_while(|(part, _)| match part {
        Part::Index(Term::Str(None, parts)) => match parts[..] {
            [StrPart::Str(name)] => Some(name.to_owned()),
            _ => None,
        },
        _ => None,
    });
    Some(names.collect::<Vec<_>>()).filter(|names| matches!(**base, Term::Id) && !names.is_empty())
}

fn walk<'a>(term: &Term<&'a str>, visit: &mut dyn FnMut(&Term<&'a str>)) {
    fn keys<'t, 'a>(pattern: &'t Pattern<&'a str>) -> Vec<&'t Term<&'a str>> {
        match pattern {
            Pattern::Var(_) => Vec::new(),
            Pattern::Arr(items) => items.iter().flat_map(keys).collect(),
            Pattern::Obj(members) => {
                members.iter().flat_map(|(key, inner)| keys(inner).into_iter().chain([key])).collect()
            }
        }
    }
    visit(term);
    let children: Vec<&Term<&str>> = match term {
        Term::Id | Term::Recurse | Term::Num(_) | Term::Break(_) | Term::Var(_) => Vec::new(),
        Term::Str(_, parts) => {
            parts.iter().filter_map(|part| if let StrPart::Term(inner) = part { Some(inner) } else { None }).collect()
        }
        Term::Arr(inner) => inner.as_deref().into_iter().collect(),
        Term::Obj(members) => members.iter().flat_map(|(key, value)| value.iter().chain([key])).collect(),
        Term::Neg(inner) | Term::Label(_, inner) => vec![inner],
        Term::BinOp(left, BinaryOp::Pipe(Some(pattern)), right) => [vec![&**left, right], keys(pattern)].concat(),
        Term::BinOp(left, _, right) => vec![left, right],
        Term::Fold(_, source, pattern, rest) => keys(pattern).into_iter().chain([&**source]).chain(rest).collect(),
        Term::TryCatch(body, handler) => handler.as_deref().into_iter().chain([&**body]).collect(),
        Term::IfThenElse(cases, otherwise) => {
            cases.iter().flat_map(|(a, b)| [a, b]).chain(otherwise.as_deref()).collect()
        }
        Term::Def(definitions, rest) => {
            definitions.iter().map(|definition| &definition.body).chain([&**rest]).collect()
        }
        Term::Call(_, arguments) => arguments.iter().collect(),
        Term::Path(base, path) => {
            let indexes = path.0.iter().flat_map(|(part, _)| match part {
                Part::Index(index) => [Some(index), None],
                Part::Range(from, to) => [from.as_ref(), to.as_ref()],
            });
            indexes.flatten().chain([&**base]).collect()
        }
    };
    children.into_iter().for_each(|child| walk(child, visit));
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
    fn a_message_is_words_or_jq() {
        assert_eq!(run(Expr::message(r#"no "\(.a // "x")" (yet)"#), r#"{"a":1}"#), r#""no \"1\" (yet)""#);
        assert_eq!(run(Expr::message(".a"), r#"{"a":"b"}"#), r#""b""#);
    }

    #[test]
    fn a_caller_has_the_formats_of_jq() {
        assert_eq!(run(Expr::unbounded("@csv"), r#"[1,"a\"b",null]"#), r#""1,\"a\"\"b\",""#);
        assert_eq!(run(Expr::unbounded("@tsv"), r#"[1,"a\tb\\"]"#), r#""1\ta\\tb\\\\""#);
        assert_eq!(run(Expr::unbounded("[nan, {(1): 2}]"), "0"), r#"[null,{"1":2}]"#);
    }
}
