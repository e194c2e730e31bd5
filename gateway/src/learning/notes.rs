//! Notes. One comes back to its own author alone: nobody's text reaches another's agent until a maintainer approves it.

use enact_contract::envelope::Answer;
use enact_contract::search::terms_of;
use enact_contract::text::{shorten, timestamp};
use enact_contract::tokens::without_tokens;
use enact_contract::trace::{Advice, LONGEST_NOTE, Note};
use enact_contract::{Code, Result};
use serde_json::{Value, json};

use super::Learning;
use crate::invocation::Invocation;
use crate::policy::Caller;
use crate::store::{Batch, Row, sql};

const MOST_ADVICE: i64 = 3;
/// Of the newest notes, how many a search or a grouping reads.
const MOST_READ: i64 = 1000;

pub struct Kept {
    pub id: String,
    pub user: String,
    pub command: String,
    pub error: String,
    pub problem: String,
    pub fix: String,
    pub at: i64,
    /// Shared by like notes; it is also their proposal's id.
    pub topic: String,
}

macro_rules! select_notes {
    ($rest:literal) => {
        concat!("SELECT id, caller, command, error, problem, fix, at, topic FROM notes WHERE ", $rest)
    };
}

impl Kept {
    fn read(row: &Row) -> Result<Self> {
        Ok(Kept {
            id: row.get(0)?,
            user: row.get(1)?,
            command: row.get(2)?,
            error: row.get(3)?,
            problem: row.get(4)?,
            fix: row.get(5)?,
            at: row.get(6)?,
            topic: row.get(7)?,
        })
    }

    pub fn text(&self) -> String {
        format!("{}: {}", self.problem.trim_end_matches(['.', '。']), self.fix)
    }

    fn listed(&self) -> Value {
        json!({"id": self.id, "at": timestamp(self.at), "command": self.command, "error": self.error, "problem": self.problem, "fix": self.fix})
    }
}

/// For each other text, the share of the shorter one's words that both have.
fn likeness_to(text: &str) -> impl Fn(&str) -> f64 + use<> {
    let idle =
        terms_of("a an the is are was be it its to of in on for with and or not no use when that this must need");
    let own = &terms_of(text) - &idle;
    move |other| {
        let other = &terms_of(other) - &idle;
        own.intersection(&other).count() as f64 / own.len().min(other.len()).max(1) as f64
    }
}

impl Learning {
    async fn notes(&self, query: crate::store::Sql) -> Result<Vec<Kept>> {
        self.store.rows(query).await?.iter().map(Kept::read).collect()
    }

    pub(crate) async fn notes_on(&self, topic: &str) -> Result<Vec<Kept>> {
        self.notes(sql!(select_notes!("topic = $1 ORDER BY at LIMIT 100"), topic)).await
    }

    pub(super) async fn keep_note(&self, caller: &Caller, note: Note) -> Result<()> {
        const ALIKE: f64 = 0.3;
        let [problem, fix] = [&note.problem, &note.fix].map(|text| without_tokens(&shorten(text, LONGEST_NOTE)));
        let (command, error, text) = (shorten(&note.command, 100), note.error.to_string(), format!("{problem} {fix}"));
        let others = self
            .notes(sql!(
                select_notes!("command = $1 AND error = $2 ORDER BY at DESC LIMIT $3"),
                &command,
                &error,
                MOST_READ
            ))
            .await?;
        let likeness = likeness_to(&text);
        let scored =
            others.into_iter().map(|other| (likeness(&other.text()), other.topic)).filter(|(score, _)| *score >= ALIKE);
        let topic = scored
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or_else(|| format!("p_{}", hex::encode(crate::vault::random::<5>())), |(_, topic)| topic);
        let insert = sql!(
            "INSERT INTO notes VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            shorten(&note.id, 40),
            &caller.user,
            command,
            error,
            problem,
            fix,
            self.clock.now(),
            &topic
        );
        if self.store.try_commit(Batch::from(insert).durable()).await? { self.weigh(&topic).await } else { Ok(()) }
    }

    async fn count_hits(&self, notes: &[Kept]) -> Result<()> {
        for note in notes {
            self.store
                .commit(
                    sql!("INSERT INTO note_hits VALUES ($1, $2, $3)", &note.topic, &note.user, self.clock.now()).into(),
                )
                .await?;
            self.weigh(&note.topic).await?;
        }
        Ok(())
    }

    /// For a command that has just failed this way.
    pub(crate) async fn advice(&self, caller: &Caller, command: &str, code: Code) -> Result<Vec<Advice>> {
        if caller.grant().is_some() {
            return Ok(Vec::new());
        }
        let error = code.to_string();
        let text = "SELECT id, lesson FROM proposals WHERE command = $1 AND error = $2 AND state IN ('approved', 'done') ORDER BY opened_at DESC LIMIT $3";
        let lessons = self.store.rows(sql!(text, command, &error, MOST_ADVICE)).await?;
        let lessons = lessons.iter().map(|row| Ok((row.text(0)?, row.text(1)?))).collect::<Result<Vec<_>>>()?;
        let mut own = self
            .notes(sql!(
                select_notes!("command = $1 AND error = $2 AND caller = $3 ORDER BY at DESC LIMIT $4"),
                command,
                &error,
                &caller.user,
                MOST_ADVICE
            ))
            .await?;
        own.retain(|note| lessons.iter().all(|(topic, _)| *topic != note.topic));
        self.count_hits(&own).await?;
        let approved = lessons.into_iter().map(|(_, text)| Advice { from: "maintainer".into(), text });
        Ok(approved.chain(own.iter().map(|note| Advice { from: "you".into(), text: note.text() })).collect())
    }

    pub(crate) async fn list_notes(&self, invocation: &Invocation<'_>) -> Result<Answer> {
        let listing = invocation.listing(&self.vault);
        let (at, id) = listing.position()?.unwrap_or((i64::MAX, String::new()));
        let text =
            select_notes!("caller = $1 AND (at < $2 OR (at = $2 AND id < $3)) ORDER BY at DESC, id DESC LIMIT $4");
        let notes = self.notes(sql!(text, &invocation.caller.user, at, id, listing.fetch_count())).await?;
        Ok(listing.answer(notes.iter().map(|note| ((note.at, &note.id), note.listed())).collect()))
    }

    /// A proposal that nobody has approved goes with it, and opens again if the other notes are hot enough.
    pub(crate) async fn remove_note(&self, invocation: &Invocation<'_>) -> Result<Answer> {
        let id = invocation.given("id");
        let note =
            self.notes(sql!(select_notes!("id = $1 AND caller = $2"), &id, &invocation.caller.user)).await?.pop();
        let note = note
            .ok_or_else(|| Code::NotFound.error("you have no such note").hint("`enact note list` shows their ids"))?;
        if !invocation.call.dry_run {
            let unapproved = sql!("DELETE FROM proposals WHERE id = $1 AND state = 'open'", &note.topic);
            let rejected = sql!("UPDATE proposals SET lesson = '' WHERE id = $1 AND state = 'rejected'", &note.topic);
            self.store
                .commit(
                    Batch::from(sql!("DELETE FROM notes WHERE id = $1", &id)).then(unapproved).then(rejected).durable(),
                )
                .await?;
            self.weigh(&note.topic).await?;
        }
        let mut answer = Answer::new(&json!({"removed": id}));
        answer.meta.dry_run = invocation.call.dry_run;
        Ok(answer)
    }

    /// The caller's own notes, and the approved lessons.
    pub(crate) async fn search_notes(&self, invocation: &Invocation<'_>) -> Result<Answer> {
        let likeness = likeness_to(&invocation.words());
        let fits = |parts: [&str; 3]| likeness(&parts.join(" ")) >= 0.5;
        let mut own = self
            .notes(sql!(select_notes!("caller = $1 ORDER BY at DESC LIMIT $2"), &invocation.caller.user, MOST_READ))
            .await?;
        own.retain(|note| fits([&note.command, &note.error, &note.text()]));
        own.truncate(10);
        self.count_hits(&own).await?;
        let mut found: Vec<Value> = own
            .iter()
            .map(|note| json!({"from": "you", "command": note.command, "error": note.error, "text": note.text()}))
            .collect();
        let lessons =
            self.proposals().await?.into_iter().filter(|proposal| {
                proposal.is_approved() && fits([&proposal.command, &proposal.error, &proposal.lesson])
            });
        found.extend(lessons.take(10).map(|proposal| json!({"from": "maintainer", "command": proposal.command, "error": proposal.error, "text": proposal.lesson})));
        Ok(Answer::list(&found))
    }
}
