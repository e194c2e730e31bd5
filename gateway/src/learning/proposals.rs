//! Proposals: a topic of notes that is hot enough to belong in the skill. Only a person in a browser decides one.

use std::time::Duration;

use enact_contract::envelope::{Answer, Next};
use enact_contract::manifest::Package;
use enact_contract::text::timestamp;
use enact_contract::trace::{LONGEST_NOTE, lesson_mark};
use enact_contract::{Code, Error, Result};
use serde_json::json;

use super::Learning;
use crate::audit::Entry;
use crate::clock::millis;
use crate::invocation::Invocation;
use crate::people::BrowserUser;
use crate::policy::Caller;
use crate::store::{Batch, Row, Sql, sql};

/// Two users reach it; so does one whose note has come back twice.
const HOT: i64 = 4;
const HEAT_A_USER: i64 = 2;
/// One user's loop of failures is not a crowd.
const MOST_HITS_A_USER: i64 = 3;
const RECENT: Duration = Duration::from_secs(14 * 24 * 3600);
/// On each side of a lesson's publication.
const CALLS_COMPARED: i64 = 500;

pub struct Proposal {
    pub id: String,
    pub plugin: String,
    pub command: String,
    pub error: String,
    /// `open`, `approved`, `rejected` or `done`.
    pub state: String,
    pub lesson: String,
    pub opened_at: i64,
    /// The version that holds it, and since when.
    pub done: Option<(String, i64)>,
}

pub struct Heat {
    pub users: i64,
    pub hits: i64,
    pub score: i64,
}

macro_rules! select_proposals {
    ($rest:literal) => {
        concat!("SELECT id, plugin, command, error, state, lesson, opened_at, version, done_at FROM proposals ", $rest)
    };
}

impl Proposal {
    fn read(row: &Row) -> Result<Self> {
        let done = row.get::<Option<String>>(7)?.zip(row.get(8)?);
        Ok(Proposal {
            id: row.get(0)?,
            plugin: row.get(1)?,
            command: row.get(2)?,
            error: row.get(3)?,
            state: row.get(4)?,
            lesson: row.get(5)?,
            opened_at: row.get(6)?,
            done,
        })
    }

    pub fn is_approved(&self) -> bool {
        matches!(self.state.as_str(), "approved" | "done")
    }
}

/// Marks as done each approved proposal whose lesson a package holds.
pub fn lessons_published(package: &Package, plugin: &str, version: &str, now: i64) -> Vec<Sql> {
    let mark = lesson_mark("\0");
    let (open, close) = mark.split_once('\0').expect("it was put there");
    let pages = package
        .files
        .iter()
        .filter(|(path, _)| path.ends_with(".md"))
        .filter_map(|(_, blob)| std::str::from_utf8(&blob.0).ok());
    let ids = pages.flat_map(|page| page.split(open).skip(1)).filter_map(|rest| rest.split_once(close)).take(500);
    let text = "UPDATE proposals SET state = 'done', version = $3, done_at = $4 WHERE id = $1 AND plugin = $2 AND state = 'approved'";
    ids.map(|(id, _)| sql!(text, id, plugin, version, now)).collect()
}

impl Learning {
    pub(crate) async fn heat_of(&self, topic: &str) -> Result<Heat> {
        let text =
            "SELECT (SELECT COUNT(*) FROM note_hits WHERE topic = $1 AND note_hits.caller = authors.caller AND at > $2)
                    FROM (SELECT DISTINCT caller FROM notes WHERE topic = $1) AS authors";
        let rows = self.store.rows(sql!(text, topic, self.clock.now() - millis(RECENT))).await?;
        let hits = rows.iter().map(|row| row.get(0)).collect::<Result<Vec<i64>>>()?;
        let score = hits.iter().map(|hits| HEAT_A_USER + MOST_HITS_A_USER.min(*hits)).sum();
        Ok(Heat { users: hits.len() as i64, hits: hits.iter().sum(), score })
    }

    /// Opens the topic's proposal, if it is hot and has none.
    pub(super) async fn weigh(&self, topic: &str) -> Result<()> {
        if self.heat_of(topic).await?.score < HOT {
            return Ok(());
        }
        let Some(first) = self.notes_on(topic).await?.into_iter().next() else { return Ok(()) };
        // Its name goes to a maintainer's agent unapproved, so it must be a command's and nothing more.
        let words: Vec<&str> = first.command.split(' ').collect();
        let plugin = words[0];
        if self
            .catalog
            .command_for(&Caller::default(), &words, None)
            .await?
            .is_none_or(|found| found.usage.name != first.command)
        {
            return Ok(());
        }
        let text = "INSERT INTO proposals VALUES ($1, $2, $3, $4, 'open', $5, $6, NULL, NULL) ON CONFLICT DO NOTHING";
        self.store
            .commit(sql!(text, topic, plugin, &first.command, &first.error, first.text(), self.clock.now()).into())
            .await
    }

    /// The open ones first.
    pub(super) async fn proposals(&self) -> Result<Vec<Proposal>> {
        self.store
            .rows(sql!(select_proposals!("ORDER BY state <> 'open', opened_at DESC LIMIT 1000")))
            .await?
            .iter()
            .map(Proposal::read)
            .collect()
    }

    pub(crate) async fn proposal(&self, caller: &Caller, id: &str) -> Result<Proposal> {
        let row = self.store.one(sql!(select_proposals!("WHERE id = $1"), id)).await?;
        let proposal = Proposal::read(&row.ok_or_else(|| {
            Code::NotFound.error("there is no such proposal").hint("`enact proposal list` shows them")
        })?)?;
        self.catalog.check_maintainer(caller, &proposal.plugin, None).await.map(|()| proposal)
    }

    /// Of the caller's plugins. An agent may be reading, so a lesson is in it only once a person has approved it.
    pub(crate) async fn list_proposals(&self, invocation: &Invocation<'_>) -> Result<Answer> {
        let (caller, own) = (invocation.caller, self.catalog.maintained_by(invocation.caller).await?);
        let mut proposals = match invocation.text("id") {
            Some(id) => vec![self.proposal(caller, &id).await?],
            None => self.proposals().await?,
        };
        proposals.retain(|proposal| caller.admin || own.contains(&proposal.plugin));
        let listed = |proposal: &Proposal| {
            json!({
                "id": proposal.id, "state": proposal.state, "command": proposal.command, "error": proposal.error, "opened_at": timestamp(proposal.opened_at),
                "lesson": proposal.is_approved().then_some(&proposal.lesson), "url": format!("{}/proposals/{}", self.public_url.get(), proposal.id),
            })
        };
        let pull = |proposal: &Proposal| {
            Next::new(
                ["proposal", "pull", &proposal.id, &format!("./{}", proposal.plugin)],
                "Merges the lesson into the plugin's source, if that is its folder.",
            )
        };
        let mut answer = Answer::list(&proposals.iter().map(listed).collect::<Vec<_>>());
        answer.meta.next.extend(proposals.iter().find(|proposal| proposal.state == "approved").map(pull));
        Ok(answer)
    }

    /// With a lesson it is approved, and without one rejected.
    pub(crate) async fn decide_proposal(&self, person: &BrowserUser, id: &str, lesson: Option<&str>) -> Result<()> {
        let proposal = self.proposal(person.caller(), id).await?;
        if proposal.done.is_some() {
            return Err(Code::Conflict.error("this lesson is published; change it in the skill"));
        }
        // One line, since it becomes an item of a list; and with nothing that its reader could not see.
        let lesson = lesson.map(|lesson| {
            enact_contract::text::visible(&lesson.split_whitespace().collect::<Vec<_>>().join(" "))
                .replace("<!--", "<!-")
        });
        if lesson.as_ref().is_some_and(|lesson| !(1..=2 * LONGEST_NOTE + 2).contains(&lesson.chars().count())) {
            return Err(Error::invalid(format!("a lesson has from 1 to {} characters", 2 * LONGEST_NOTE)));
        }
        let state = if lesson.is_some() { "approved" } else { "rejected" };
        let update = sql!(
            "UPDATE proposals SET state = $2, lesson = $3 WHERE id = $1 AND state <> 'done'",
            id,
            state,
            lesson.unwrap_or(proposal.lesson)
        );
        let entry = Entry::of_change(
            &person.caller().user,
            "proposal decide",
            format!("{id} for {} is {state}", proposal.command),
        );
        self.store.commit(Batch::from(update).then(entry.insert(self.clock.now())).durable()).await
    }

    /// Before its publication and after: how many calls of the command ended in its error, and of how many.
    pub(crate) async fn effect_of(&self, proposal: &Proposal) -> Result<Option<[(usize, usize); 2]>> {
        let Some((_, since)) = proposal.done else { return Ok(None) };
        let share = async |text| {
            let rows = self.store.rows(sql!(text, &proposal.plugin, &proposal.command, since, CALLS_COMPARED)).await?;
            Ok::<_, Error>((
                rows.iter().filter(|row| row.text(0).is_ok_and(|outcome| outcome == proposal.error)).count(),
                rows.len(),
            ))
        };
        let before =
            share("SELECT outcome FROM traces WHERE skill = $1 AND command = $2 AND at < $3 ORDER BY at DESC LIMIT $4")
                .await?;
        Ok(Some([
            before,
            share(
                "SELECT outcome FROM traces WHERE skill = $1 AND command = $2 AND at >= $3 ORDER BY at DESC LIMIT $4",
            )
            .await?,
        ]))
    }
}
