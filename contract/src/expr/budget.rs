//! Bounds a manifest's expression. jaq cannot be interrupted, so the expression is rewritten to pay for each item that it
//! goes through and each value that it builds. The same input always costs the same.

use std::cell::Cell;

use jaq_core::data::JustLut;
use jaq_core::load::parse::{BinaryOp, Term};
use jaq_core::native::{Fun, bome, run, unary, v};
use jaq_core::ops::Math;
use jaq_core::path::Part;
use jaq_core::{Error, ValR};
use jaq_json::Val;

use crate::json::{Json, MAX_DEPTH};

/// About what the values would take in memory, were none of them shared or freed.
const BYTES: usize = 384 << 20;
const BRIEF_BYTES: usize = 256 << 10;
const SMALL_BYTES: usize = 32 << 10;
const STEP_BYTES: usize = 64;
const VALUE_BYTES: usize = 24;
/// Room for a reply at its deepest, and what an expression puts round it.
const DEEPEST: usize = MAX_DEPTH + 64;
/// Functions that give what they were given, or a part of it, or a small value. The others pay for their results.
const FREE: &str = "all any arrays booleans empty error first getpath has in is_secret isempty iterables last length limit not nth \
    null nulls numbers objects scalars select strings true false type values";

/// What the rewritten expression calls. It pays inside a condition, so that it may stand in a path.
pub(super) const DEFINITIONS: &str = r#"
def _stepped: if _step then . else . end;
def _weighed: if _weigh then . else . end;
def _times(left; right): (left | [.]) + (right | [.]) | .[1] as $right | .[0] | _afford($right) | . * $right;
def _join($between): (length as $items | $between | _afford($items)) as $paid | join($between);
"#;

thread_local! {
    /// None once it is spent, which no `try` can undo.
    static LEFT: Cell<Option<usize>> = const { Cell::new(None) };
}

fn spent() -> String {
    format!("it built more than {} MiB in all, or nested a value more than {DEEPEST} deep", BYTES >> 20)
}

/// Runs a rewritten expression.
pub(super) fn within<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    spending(BYTES, work).unwrap_or_else(|| Err(spent()))
}

/// Tries an expression that should be quick. None if it is not, and has been broken off.
pub(super) fn briefly<T>(work: impl FnOnce() -> T) -> Option<T> {
    spending(BRIEF_BYTES, work)
}

fn spending<T>(bytes: usize, work: impl FnOnce() -> T) -> Option<T> {
    LEFT.set(Some(bytes));
    let outcome = work();
    LEFT.get().map(|_| outcome)
}

/// Whether the values are so small that no single step over them can take long. A step is paid for only once it ends.
pub(super) fn are_small(mut values: impl Iterator<Item = Json>) -> bool {
    values.try_fold(SMALL_BYTES, |left, value| weighed(&value.0, DEEPEST, left)).is_some()
}

fn pay(cost: impl FnOnce(usize) -> Option<usize>, value: Val) -> ValR<Val> {
    LEFT.set(LEFT.get().and_then(|left| cost(left.checked_sub(STEP_BYTES)?)));
    LEFT.get().map(|_| value).ok_or_else(|| Error::str(spent()))
}

/// What is left once the value is paid for. A shared part counts each time, as it does when it is printed.
fn weighed(value: &Val, depth: usize, left: usize) -> Option<usize> {
    let (left, inside) = (left.checked_sub(VALUE_BYTES)?, depth.checked_sub(1)?);
    match value {
        Val::TStr(text) | Val::BStr(text) => left.checked_sub(text.len()),
        Val::Arr(items) => items.iter().try_fold(left, |left, item| weighed(item, inside, left)),
        Val::Obj(members) => {
            members.iter().try_fold(left, |left, (key, member)| weighed(member, inside, weighed(key, inside, left)?))
        }
        // Its digits double with each product, and multiplying takes longer still.
        Val::Num(jaq_json::Num::BigInt(number)) => left.checked_sub((number.bits() as usize / 8).saturating_pow(2)),
        _ => Some(left),
    }
}

/// Before a text is repeated, since one such step could take all the memory.
fn afford(left: Val, right: Val) -> ValR<Val> {
    let repeated = |text: &Val, times: &Val| match (text, jaq_std::ValT::as_f64(times)) {
        (Val::TStr(text) | Val::BStr(text), Some(times)) => text.len().saturating_mul(times as usize),
        _ => 0,
    };
    let bytes = repeated(&left, &right).max(repeated(&right, &left));
    pay(|room| room.checked_sub(bytes), left)
}

fn values_in(text: &Json) -> Result<Vec<Result<Val, String>>, String> {
    let text = text.as_str().ok_or("only text can be parsed")?;
    crate::json::check_bounds(text)?;
    let mut has_failed = false;
    let values = jaq_json::read::parse_many(text.as_bytes())
        .map(|value| value.map_err(|cause| format!("it is not JSON: {cause}")));
    Ok(values.take_while(|value| !std::mem::replace(&mut has_failed, value.is_err())).collect())
}

pub(super) fn natives() -> [Fun<JustLut<Val>>; 5] {
    [
        run(("_step", v(0), |_| bome(pay(Some, Val::Null)))),
        run(("_weigh", v(0), |cv| bome(pay(|left| weighed(&cv.1, DEEPEST, left), Val::Null)))),
        run(("_afford", v(1), |cv| unary(cv, afford))),
        run(("is_secret", v(0), |cv| {
            let entry = Json(cv.1);
            bome(Ok(Val::Bool(crate::secrets::is_secret_setting(&entry.get("key").text(), &entry.get("value").text()))))
        })),
        // jaq's own has no bound on depth, and after a mistake repeats its error without end.
        run(("fromjson", v(0), |cv| match values_in(&Json(cv.1)) {
            Ok(values) => Box::new(values.into_iter().map(|value| value.map_err(|cause| Error::str(cause).into()))),
            Err(cause) => bome(Err(Error::str(cause))),
        })),
    ]
}

/// In `. + X` or `.[KEY] = X`, the `X`: all that a step of `reduce` need pay for, since the rest stays where it is.
fn addition_of<'t, 'a>(step: &'t mut Term<&'a str>) -> Option<&'t mut Term<&'a str>> {
    let Term::BinOp(place, operator, addition) = step else { return None };
    let mut is_one_place = matches!(&**place, Term::Path(base, _) if matches!(**base, Term::Id));
    super::syntax::walk(place, &mut |part| is_one_place &= !matches!(part, Term::Call("_stepped", _)));
    let adds = match operator {
        BinaryOp::Math(Math::Add) => matches!(**place, Term::Id),
        BinaryOp::Assign | BinaryOp::Update | BinaryOp::UpdateAlt | BinaryOp::UpdateMath(Math::Add) => is_one_place,
        _ => false,
    };
    adds.then_some(addition)
}

/// Rewrites one term, whose parts have been rewritten.
pub(super) fn meter<'a>(term: &mut Term<&'a str>) {
    let then = |term: &mut Term<&'a str>, name| {
        let before = Box::new(std::mem::replace(term, Term::Id));
        *term = Term::BinOp(before, BinaryOp::Pipe(None), Box::new(Term::Call(name, Vec::new())));
    };
    let taken = |term: &mut Term<&'a str>| std::mem::replace(term, Term::Id);
    match term {
        Term::BinOp(left, BinaryOp::Math(Math::Mul), right) => {
            *term = Term::Call("_times", vec![taken(left), taken(right)])
        }
        Term::BinOp(left, BinaryOp::UpdateMath(Math::Mul), right) => {
            let times = Term::Call("_times", vec![Term::Id, Term::Var("$_by")]);
            let update = Term::BinOp(Box::new(taken(left)), BinaryOp::Update, Box::new(times));
            let bind = BinaryOp::Pipe(Some(jaq_core::load::parse::Pattern::Var("$_by")));
            *term = Term::BinOp(Box::new(taken(right)), bind, Box::new(update));
        }
        Term::Call(name @ "join", _) => *name = "_join",
        Term::Fold("reduce", _, _, parts) => {
            if let Some(update) = parts.get_mut(1)
                && let Term::BinOp(growth, BinaryOp::Pipe(None), last) = update
                && matches!(**last, Term::Call("_weighed", _))
                && let Some(addition) = addition_of(growth)
            {
                then(addition, "_weighed");
                *update = taken(growth);
            }
        }
        // The replacement is made once for each match.
        Term::Call("sub" | "gsub", arguments) => arguments.iter_mut().for_each(|argument| then(argument, "_weighed")),
        _ => {}
    }
    match term {
        Term::Path(_, path) if path.0.iter().any(|(part, _)| matches!(part, Part::Range(None, None))) => {
            then(term, "_stepped")
        }
        Term::BinOp(_, BinaryOp::Comma, _) => then(term, "_stepped"),
        Term::BinOp(_, BinaryOp::Pipe(_) | BinaryOp::Alt | BinaryOp::Or | BinaryOp::And | BinaryOp::Cmp(_), _) => {}
        Term::Call(name, _) if FREE.split_whitespace().any(|free| free == *name) => {}
        Term::Str(None, parts) if !parts.iter().any(|part| matches!(part, jaq_core::load::lex::StrPart::Term(_))) => {}
        Term::BinOp(..) | Term::Fold(..) | Term::Call(..) | Term::Str(..) | Term::Arr(_) | Term::Obj(_) => {
            then(term, "_weighed")
        }
        _ => {}
    }
}
