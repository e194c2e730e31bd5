//! Usage figures. They are summed as traces arrive, so that a page reads as few rows for a million calls as for a thousand.

use std::collections::BTreeMap;

use enact_contract::Result;
use enact_contract::trace::{SHOW_SKILL, Trace};

use super::Learning;
use crate::store::{Param, Row, Sql, sql};

const HOUR: i64 = 3_600_000;
const DAY: i64 = 24 * HOUR;
/// A caller's clock is their own, and one report must not overflow a sum.
const LONGEST_MICROS: u64 = 3_600_000_000;

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub calls: i64,
    pub errors: i64,
    pub micros: i64,
    /// To systems.
    pub requests: i64,
    pub request_errors: i64,
    pub request_micros: i64,
    /// Of the skill, by `skills show`.
    pub shows: i64,
}

impl Counts {
    fn of(trace: &Trace) -> Self {
        if trace.command == SHOW_SKILL {
            return Counts { shows: 1, ..Counts::default() };
        }
        let requests = &trace.spent.requests;
        Counts {
            calls: 1,
            errors: trace.error.is_some().into(),
            micros: trace.micros.min(LONGEST_MICROS) as i64,
            requests: requests.len() as i64,
            request_errors: requests.iter().filter(|request| request.status.is_none_or(|status| status >= 400)).count()
                as i64,
            request_micros: requests.iter().map(|request| request.micros.min(LONGEST_MICROS) as i64).sum(),
            shows: 0,
        }
    }

    /// In the order of the table's columns.
    fn each(&mut self) -> [&mut i64; 7] {
        [
            &mut self.calls,
            &mut self.errors,
            &mut self.micros,
            &mut self.requests,
            &mut self.request_errors,
            &mut self.request_micros,
            &mut self.shows,
        ]
    }

    pub fn add(&mut self, mut more: Counts) {
        self.each().into_iter().zip(more.each()).for_each(|(own, more)| *own += *more);
    }

    fn read(row: &Row, first: usize) -> Result<Self> {
        let mut counts = Counts::default();
        counts
            .each()
            .into_iter()
            .zip(first..)
            .try_for_each(|(count, column)| row.get(column).map(|value| *count = value))?;
        Ok(counts)
    }
}

#[derive(Clone, Copy)]
pub enum Whose<'a> {
    Everyone,
    User(&'a str),
    Skill(&'a str),
}

impl Whose<'_> {
    fn key(self) -> String {
        match self {
            Whose::Everyone => String::new(),
            Whose::User(user) => format!("user {user}"),
            Whose::Skill(skill) => format!("skill {skill}"),
        }
    }
}

/// Whose, the span, its start, and a dimension with a name in it.
type Key<'a> = (String, i64, i64, (&'a str, &'a str));

/// Adds these traces to the figures. Enact's own commands are no use of a skill, and are left out.
pub fn tallied(user: &str, traces: &[Trace]) -> Vec<Sql> {
    // In order, so that two replicas lock the rows in the same one.
    let mut sums: BTreeMap<_, Counts> = BTreeMap::new();
    for trace in traces.iter().filter(|trace| !trace.skill.is_empty()) {
        for (whose, what) in [
            (Whose::Everyone, &trace.skill),
            (Whose::User(user), &trace.skill),
            (Whose::Skill(&trace.skill), &trace.command),
        ] {
            for (span, by) in [HOUR, DAY]
                .into_iter()
                .flat_map(|span| [("what", what.as_str()), ("host", &trace.host), ("user", user)].map(|by| (span, by)))
            {
                sums.entry((whose.key(), span, trace.at - trace.at % span, by)).or_default().add(Counts::of(trace));
            }
        }
    }
    let row = |((whose, span, start, (by, name)), mut counts): (Key<'_>, Counts)| {
        [whose.into(), span.into(), by.into(), start.into(), name.into()]
            .into_iter()
            .chain(counts.each().map(|count| Param::from(*count)))
            .collect()
    };
    let add = "ON CONFLICT (whose, span, dimension, start, name) DO UPDATE SET calls = tallies.calls + excluded.calls, errors = tallies.errors + excluded.errors,
        micros = tallies.micros + excluded.micros, requests = tallies.requests + excluded.requests, request_errors = tallies.request_errors + excluded.request_errors,
        request_micros = tallies.request_micros + excluded.request_micros, shows = tallies.shows + excluded.shows";
    sums.into_iter()
        .map(row)
        .collect::<Vec<Vec<Param>>>()
        .chunks(18)
        .map(|rows| Sql::tuples("INSERT INTO tallies VALUES", rows, add))
        .collect()
}

/// The last so many hours or days, in UTC, with the one under way.
#[derive(Clone, Copy, PartialEq)]
pub struct Period {
    span: i64,
    steps: i64,
}

impl Period {
    pub const DAY: Period = Period { span: HOUR, steps: 24 };
    pub const WEEK: Period = Period { span: DAY, steps: 7 };
    pub const MONTH: Period = Period { span: DAY, steps: 30 };
}

pub struct Report {
    /// Each step's start, its counts and its active users.
    pub steps: Vec<(i64, Counts, i64)>,
    /// By skill; or for one skill, by command. Each list has the busiest first.
    pub what: Vec<(String, Counts)>,
    pub hosts: Vec<(String, Counts)>,
    pub users: Vec<(String, Counts)>,
}

macro_rules! summed {
    ($key:literal) => {
        concat!(
            "SELECT ", $key, ", COUNT(*), CAST(SUM(calls) AS BIGINT), CAST(SUM(errors) AS BIGINT), CAST(SUM(micros) AS BIGINT), CAST(SUM(requests) AS BIGINT),
             CAST(SUM(request_errors) AS BIGINT), CAST(SUM(request_micros) AS BIGINT), CAST(SUM(shows) AS BIGINT)
             FROM tallies WHERE whose = $1 AND span = $2 AND dimension = $3 AND start >= $4 GROUP BY 1 ORDER BY 3 DESC, 1"
        )
    };
}

impl Learning {
    pub(crate) async fn usage(&self, whose: Whose<'_>, Period { span, steps }: Period) -> Result<Report> {
        let first = (self.clock.now() / span - steps + 1) * span;
        let rows = |text, by: &str| self.store.rows(sql!(text, whose.key(), span, by, first));
        let named = async |by| {
            rows(summed!("name"), by)
                .await?
                .iter()
                .map(|row| Ok((row.get(0)?, Counts::read(row, 2)?)))
                .collect::<Result<Vec<_>>>()
        };
        let (timed, what, hosts, users) =
            tokio::try_join!(rows(summed!("start"), "user"), named("what"), named("host"), named("user"))?;
        let mut steps: Vec<_> = (0..steps).map(|step| (first + step * span, Counts::default(), 0)).collect();
        for row in &timed {
            if let Some(step) = steps.get_mut(((row.get::<i64>(0)? - first) / span) as usize) {
                (step.1, step.2) = (Counts::read(row, 2)?, row.get(1)?);
            }
        }
        Ok(Report { steps, what, hosts, users })
    }
}
