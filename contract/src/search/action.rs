//! The kinds of thing that a command does, and how well each suits what a person asks for.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Get,
    List,
    Create,
    Update,
    Delete,
    /// Any other write: merge, send, restart.
    Other,
}

impl Action {
    pub fn is_read(self) -> bool {
        matches!(self, Action::Get | Action::List)
    }

    pub fn adds_or_changes(self) -> bool {
        matches!(self, Action::Create | Action::Update | Action::Other)
    }

    /// From 0 to 1. People and APIs draw the lines between writes differently, so a near kind counts in part.
    pub fn suits(self, wanted: Action) -> f32 {
        use Action::*;
        match (wanted, self) {
            _ if wanted == self => 1.0,
            (Get, List) | (Other, Create) => 0.85,
            (Update, Create | Other) | (Other, Update) => 0.75,
            (List, Get) | (Create | Delete, Other) => 0.65,
            (Create, Update) => 0.5,
            (Delete, Update) | (Other, Delete | Get | List) => 0.3,
            _ => 0.0,
        }
    }
}
