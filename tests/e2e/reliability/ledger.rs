//! Reconciles what the callers were told with Enact's records and the system's own log.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::rig::Rig;
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Get,
    Add,
    Move,
    Drop,
    Ship,
    Note,
}

pub struct Errand {
    pub id: String,
    pub kind: Kind,
    /// Each command that was answered, with its envelope.
    pub answers: Vec<(String, Value)>,
    /// How many of its clients died first.
    pub unanswered: usize,
    /// How many requests the system had had when the person first clicked on confirm.
    pub confirmed_after: Option<usize>,
}

/// How often each thing happened.
pub type Tally = BTreeMap<String, usize>;

struct Write {
    /// Its place in the system's log.
    place: usize,
    trace: String,
    /// As the audit names it.
    api: String,
}

struct Books {
    /// By errand.
    writes: HashMap<String, Vec<Write>>,
    /// The audit's rows, by trace.
    rows: HashMap<String, Vec<Value>>,
    /// Each run's state, by its id.
    states: HashMap<String, String>,
    notes: HashSet<String>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// A list takes over no run, so they must end by themselves.
pub fn until_all_end(rig: &Rig) {
    eventually("no run is stuck", || rig.all("run list --open").is_empty().then_some(()));
}

/// Fails on any promise that was broken.
pub fn reconcile(rig: &Rig, errands: &[Errand]) -> Tally {
    until_all_end(rig);
    for home in &rig.homes {
        home.ok("whoami");
        eventually("the outbox is empty", || (home.ok("daemon status")["unsent_bytes"] == 0).then_some(()));
    }
    let books = Books::of(rig);
    let mut tally = Tally::from([
        ("errands".into(), errands.len()),
        ("writes".into(), books.writes.values().map(Vec::len).sum()),
        ("notes".into(), books.notes.len()),
        ("clients killed before their answer".into(), errands.iter().map(|errand| errand.unanswered).sum()),
    ]);
    let answers = errands.iter().flat_map(|errand| &errand.answers).flat_map(|(_, answer)| {
        let replayed = (answer["meta"]["replayed"] == true).then_some("replayed");
        answer["error"]["code"].as_str().into_iter().chain(replayed).map(|word| format!("answers {word}"))
    });
    for what in answers.chain(books.states.values().map(|state| format!("runs {state}"))) {
        *tally.entry(what).or_default() += 1;
    }
    rig.report(format_args!("{tally:?}"));

    let faults = errands.iter().filter_map(|errand| Some((books.check(errand).err()?, errand)));
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    faults.for_each(|(fault, errand)| kinds.entry(fault).or_default().push(errand));
    let shown = kinds.iter().map(|(fault, errands)| {
        let answers: String = errands[0].answers.iter().map(|(line, answer)| format!("  {line}: {answer}\n")).collect();
        format!(
            "{} errands: {fault}. The first lost {} clients, and heard:\n{answers}",
            errands.len(),
            errands[0].unanswered
        )
    });
    assert!(kinds.is_empty(), "{}", shown.collect::<String>());
    assert_eq!(rig.homes[0].ok("audit verify")["intact"], true);
    tally
}

fn require(holds: bool, fault: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(fault)
}

impl Books {
    fn of(rig: &Rig) -> Self {
        let (mut writes, mut rows) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (place, request) in rig.system().received().iter().enumerate().filter(|(_, sent)| sent.method != "GET") {
            let (path, id) = request.target.rsplit_once('/').unwrap();
            let trace = request.header("traceparent").unwrap()[3..35].to_owned();
            let api = format!("shop {} {path}/{{id}}", request.method);
            writes.entry(id.to_owned()).or_default().push(Write { place, trace, api });
        }
        for row in rig.all("audit list --command shop") {
            rows.entry(text(&row["trace"])).or_default().push(row);
        }
        let states = rig.all("run list").iter().map(|run| (text(&run["id"]), text(&run["state"]))).collect();
        Books { writes, rows, states, notes: rig.all("note list").iter().map(|note| text(&note["id"])).collect() }
    }

    fn events(&self, trace: &str, event: &'static str) -> impl Iterator<Item = &Value> + use<'_> {
        self.rows.get(trace).into_iter().flatten().filter(move |row| row["event"] == event)
    }

    fn check(&self, errand: &Errand) -> Result<(), &'static str> {
        let writes = self.writes.get(&errand.id).map_or(&[][..], Vec::as_slice);
        let is_high = matches!(errand.kind, Kind::Drop | Kind::Ship);
        let is_whole = writes.len() == if errand.kind == Kind::Move { 2 } else { 1 };
        for write in writes {
            require(writes.iter().filter(|other| other.api == write.api).count() == 1, "a write was sent twice")?;
            let row = self.events(&write.trace, "sending").find(|row| row["apis"][0] == write.api);
            let state = self.states.get(&text(&row.ok_or("a write has no audit row")?["run"]));
            require(self.events(&write.trace, "ended").count() == 1, "a write's run did not end once in the audit")?;
            let may_have_written = ["succeeded", "outcome_unknown"].map(Some).contains(&state.map(String::as_str));
            require(may_have_written, "a write's run is lost, or says that it sent nothing")?;
            let is_confirmed = errand.confirmed_after.is_some_and(|after| write.place >= after)
                && self.events(&write.trace, "confirmed").count() == 1;
            require(!is_high || is_confirmed, "a high-risk write had no confirmation")?;
        }
        for (line, answer) in &errand.answers {
            let (trace, code) = (text(&answer["meta"]["trace"]), text(&answer["error"]["code"]));
            let expected = ["", "unavailable", "outcome_unknown", "conflict", "rejected"];
            require(expected.contains(&code.as_str()), "an answer has an error that no crash explains")?;
            let was_sent = writes.iter().any(|write| write.trace == trace);
            // A run that awaits confirmation has truly sent nothing yet.
            require(
                is_high || !was_sent || answer["error"]["sent"] != false,
                "a write was sent, and its caller heard that it was not",
            )?;
            if let Some(run) = answer["meta"]["run"].as_str() {
                let state = self.states.get(run).ok_or("an acknowledged run is lost")?;
                require(state != "succeeded" || is_whole, "a run succeeded without its writes")?;
                let told = if code.is_empty() { "succeeded" } else { &code };
                require(
                    answer["meta"]["done"] != true || told == state || code == "unavailable",
                    "a run's outcome changed after it was told",
                )?;
                require(
                    (state == "rejected") == (is_high && errand.confirmed_after.is_none()),
                    "a run did not go as the person decided",
                )?;
            } else if code.is_empty() && errand.kind == Kind::Note {
                require(self.notes.contains(&text(&answer["data"]["id"])), "an acknowledged note is lost")?;
            } else if code.is_empty() && line.starts_with("shop get") {
                require(answer["data"]["got"] == format!("GET /items/{}", errand.id), "a read had another's answer")?;
                require(self.events(&trace, "called").count() > 0, "an answered read has no audit row")?;
            } else if code == "conflict" {
                let is_in_doubt = |run: &str| self.states.get(run).is_some_and(|state| state == "outcome_unknown");
                let message = text(&answer["error"]["message"]);
                let is_passed =
                    errand.answers.len() + errand.unanswered > 1 && message.contains("may have come after it");
                require(
                    is_passed || message.split([' ', ',']).any(is_in_doubt),
                    "a write was refused with no run in doubt",
                )?;
            }
        }
        Ok(())
    }
}
