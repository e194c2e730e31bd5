//! Which commands have each term, and what is known of each command before any query.

use std::collections::HashMap;

use super::about::About;
use super::action::Action;
use super::outline::Outline;
use super::terms::{TermId, Terms};
use super::words::split;

/// Where in a command a term stands.
#[derive(Clone, Copy)]
pub enum Field {
    Plugin,
    Subject,
    Parent,
    Name,
    Summary,
    Description,
    Flag,
    Value,
}

#[derive(Clone, Copy, Default)]
pub struct Fields(pub u8);

impl Fields {
    pub fn has(self, field: Field) -> bool {
        self.0 & (1 << field as u8) != 0
    }
}

/// A command that has a term.
#[derive(Clone, Copy)]
pub struct Posting {
    pub command: u32,
    pub fields: Fields,
}

pub struct Command {
    pub plugin: usize,
    pub action: Option<Action>,
    pub subject: Vec<TermId>,
    /// Each with how much it narrows the command down: near 0 for a term that most of the plugin's paths have.
    pub parents: Vec<(TermId, f32)>,
    pub summary: Vec<TermId>,
    /// From 0 to 1: how much of its plugin is about its subject.
    pub centrality: f32,
    pub is_sidelined: bool,
}

#[derive(Default)]
pub struct Index {
    pub(super) terms: Terms,
    /// By term, and within a term in the order of the commands.
    pub(super) postings: Vec<Vec<Posting>>,
    pub(super) commands: Vec<Command>,
}

/// A command's text, taken apart.
struct Source<'a> {
    plugin: &'a str,
    name: &'a str,
    summary: &'a str,
    about: About<'a>,
    outline: Outline<'a>,
}

impl<'a> Source<'a> {
    fn new([full_name, summary, about]: [&'a str; 3]) -> Self {
        let (plugin, name) = full_name.split_once(' ').unwrap_or((full_name, full_name));
        let about = About::read(about);
        let mut outline = Outline::new(name, summary, &about);
        // In `grant create` or `issue list`, the first word is the subject.
        if outline.subject.is_empty() {
            outline.subject.push(plugin);
        }
        Source { plugin, name, summary, about, outline }
    }
}

impl Index {
    /// Each command is its full name, its summary, and what [`about`](super::about()) gave for it.
    pub fn new<'a>(commands: impl IntoIterator<Item = [&'a str; 3]>) -> Self {
        let sources: Vec<Source> = commands.into_iter().map(Source::new).collect();
        let mut index = Index::default();
        for source in &sources {
            for word in source.outline.subject.iter().flat_map(|noun| split(noun)) {
                index.terms.learn_compound(word, source.summary);
            }
        }
        let mut plugins = HashMap::new();
        for source in &sources {
            let next_number = plugins.len();
            index.add(source, *plugins.entry(source.plugin).or_insert(next_number));
        }
        for commands in index.commands.chunk_by_mut(|a, b| a.plugin == b.plugin) {
            weigh_within_plugin(commands);
        }
        index
    }

    fn add(&mut self, source: &Source, plugin: usize) {
        let Source { about, outline, .. } = source;
        self.post(Field::Plugin, &[source.plugin]);
        self.post(Field::Name, &[source.name]);
        self.post(Field::Description, &[about.description]);
        self.post(Field::Flag, &[about.flags]);
        self.post(Field::Value, &[about.values]);
        if about.requests.len() > 1 {
            self.post(Field::Description, &about.requests.iter().map(|request| request.path).collect::<Vec<_>>());
        }
        let summary = self.post(Field::Summary, &[source.summary]);
        let subject = self.post(Field::Subject, &outline.subject);
        let parents = self.post(Field::Parent, &outline.parents);
        let parents = parents.into_iter().filter(|term| !subject.contains(term)).map(|term| (term, 1.0)).collect();
        let Outline { action, is_sidelined, .. } = *outline;
        // Nobody writes a command by hand for a rare task.
        let centrality = if outline.is_handwritten { 1.0 } else { 0.0 };
        self.commands.push(Command { plugin, action, subject, parents, summary, centrality, is_sidelined });
    }

    /// Records the terms of these texts for the command that is being added, and returns them.
    fn post(&mut self, field: Field, texts: &[&str]) -> Vec<TermId> {
        let command = self.commands.len() as u32;
        let mut terms = Vec::new();
        for text in texts {
            self.terms.add(text, &mut terms);
        }
        self.postings.resize_with(self.terms.count(), Vec::new);
        let bit = 1 << field as u8;
        for term in &terms {
            let postings = &mut self.postings[*term];
            match postings.last_mut() {
                Some(last) if last.command == command => last.fields.0 |= bit,
                _ => postings.push(Posting { command, fields: Fields(bit) }),
            }
        }
        terms
    }
}

/// A subject with this many commands is as central as any.
const LARGE_FAMILY: usize = 40;

/// An API has many operations on and below the things that matter most in it.
fn weigh_within_plugin(commands: &mut [Command]) {
    let mut as_subject: HashMap<Vec<TermId>, f32> = HashMap::new();
    let mut as_parent: HashMap<TermId, f32> = HashMap::new();
    for command in commands.iter() {
        *as_subject.entry(command.subject.clone()).or_default() += 1.0;
        for (term, _) in &command.parents {
            *as_parent.entry(*term).or_default() += 1.0;
        }
    }
    let total = commands.len() as f32;
    let below = |term: &TermId| as_parent.get(term).copied().unwrap_or_default();
    for command in commands {
        let children = command.subject.iter().map(below).reduce(f32::min).unwrap_or_default();
        let family = as_subject[&command.subject] + children;
        command.centrality = (family.ln() / (LARGE_FAMILY as f32).ln()).clamp(command.centrality, 1.0);
        for (term, weight) in &mut command.parents {
            *weight = (1.0 - 2.0 * below(term) / total).max(0.1);
        }
    }
}
