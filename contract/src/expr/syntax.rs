//! An expression's tree.

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Pattern, Term};
use jaq_core::load::{Lexer, Parser};
use jaq_core::path::Part;

use crate::text::shorten;

/// jaq parses and compiles by recursion, so the length of the source bounds the stack it needs.
const MAX_SOURCE_BYTES: usize = 4096;

pub(super) fn parse(source: &str) -> Result<Term<&str>, String> {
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

/// `["steps", "job", "id"]` for `.steps.job.id[0]`.
pub(super) fn fixed_path(term: &Term<&str>) -> Option<Vec<String>> {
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

/// Visits each term after its parts, and gives the tree's depth.
pub(super) fn walk<'a>(term: &mut Term<&'a str>, visit: &mut dyn FnMut(&mut Term<&'a str>)) -> usize {
    fn keys<'t, 'a>(pattern: &'t mut Pattern<&'a str>) -> Vec<&'t mut Term<&'a str>> {
        match pattern {
            Pattern::Var(_) => Vec::new(),
            Pattern::Arr(items) => items.iter_mut().flat_map(keys).collect(),
            Pattern::Obj(members) => {
                members.iter_mut().flat_map(|(key, inner)| keys(inner).into_iter().chain([key])).collect()
            }
        }
    }
    let parts: Vec<&mut Term<&str>> = match term {
        Term::Id | Term::Recurse | Term::Num(_) | Term::Break(_) | Term::Var(_) => Vec::new(),
        Term::Str(_, parts) => parts
            .iter_mut()
            .filter_map(|part| if let StrPart::Term(inner) = part { Some(inner) } else { None })
            .collect(),
        Term::Arr(inner) => inner.as_deref_mut().into_iter().collect(),
        Term::Obj(members) => members.iter_mut().flat_map(|(key, value)| value.iter_mut().chain([key])).collect(),
        Term::Neg(inner) | Term::Label(_, inner) => vec![inner],
        Term::BinOp(left, BinaryOp::Pipe(Some(pattern)), right) => {
            keys(pattern).into_iter().chain([&mut **left, right]).collect()
        }
        Term::BinOp(left, _, right) => vec![left, right],
        Term::Fold(_, source, pattern, rest) => keys(pattern).into_iter().chain([&mut **source]).chain(rest).collect(),
        Term::TryCatch(body, handler) => handler.as_deref_mut().into_iter().chain([&mut **body]).collect(),
        Term::IfThenElse(cases, otherwise) => {
            cases.iter_mut().flat_map(|(a, b)| [a, b]).chain(otherwise.as_deref_mut()).collect()
        }
        Term::Def(definitions, rest) => {
            definitions.iter_mut().map(|definition| &mut definition.body).chain([&mut **rest]).collect()
        }
        Term::Call(_, arguments) => arguments.iter_mut().collect(),
        Term::Path(base, path) => {
            let indexes = path.0.iter_mut().flat_map(|(part, _)| match part {
                Part::Index(index) => [Some(index), None],
                Part::Range(from, to) => [from.as_mut(), to.as_mut()],
            });
            indexes.flatten().chain([&mut **base]).collect()
        }
    };
    // Members and steps of a path are run one inside another.
    let depth = parts.into_iter().enumerate().map(|(at, part)| at + walk(part, visit)).max().unwrap_or(0) + 1;
    visit(term);
    depth
}
