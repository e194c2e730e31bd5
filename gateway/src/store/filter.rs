//! A WHERE with only the conditions that apply, so that the database can choose its index. Values stay parameters.

use super::{Param, Sql};

#[derive(Default)]
pub struct Filter {
    text: String,
    params: Vec<Param>,
}

impl Filter {
    /// `?` in the condition stands for the value. Without a value there is no condition.
    pub fn and(mut self, condition: &'static str, value: Option<impl Into<Param>>) -> Self {
        self.text += if value.is_some() { " AND " } else { "" };
        self.then(condition, value)
    }

    /// Carries the last condition on.
    pub fn then(mut self, more: &'static str, value: Option<impl Into<Param>>) -> Self {
        if let Some(value) = value {
            self.params.push(value.into());
            self.text += &more.replace('?', &format!("${}", self.params.len()));
        }
        self
    }

    /// One of the columns holds one of its values. At least one has a value.
    pub fn any_of<const N: usize>(mut self, columns: [(&'static str, Vec<String>); N]) -> Self {
        let mut choices = Vec::new();
        for (column, value) in
            columns.into_iter().flat_map(|(column, values)| values.into_iter().map(move |value| (column, value)))
        {
            self.params.push(value.into());
            choices.push(format!("{column} = ${}", self.params.len()));
        }
        self.text += &format!(" AND ({})", choices.join(" OR "));
        self
    }

    pub fn query(self, select: &'static str, order: &'static str, limit: i64) -> Sql {
        Sql::built(format!("{select} WHERE 1 = 1{} {order} LIMIT {limit}", self.text), self.params)
    }
}
