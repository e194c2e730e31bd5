//! `download`: the last reply is a file.

use super::Step;
use super::node::{Node, Read};
use crate::expr::Expr;

#[derive(Clone, Debug, Default)]
pub struct Download {
    /// Where the file is, if the last reply only links to it.
    pub link: Option<Expr>,
    pub name: Option<Expr>,
    pub sha256: Option<Expr>,
    pub size: Option<Expr>,
    pub max_size: Option<u64>,
}

impl Download {
    pub(super) fn read(node: &Node, command: &Node, steps: &[Step]) -> Read<Self> {
        if steps.iter().any(Step::is_write) || steps.last().is_some_and(|last| last.wait.is_some()) {
            return Err(node.mistake("only a plain read can download; if this only reads, add `effect: read`"));
        }
        if let Some(other) = ["pages", "output"].iter().find_map(|key| command.get(key)) {
            return Err(other.mistake("a download answers with its path, size and sha256"));
        }
        if node.value == true {
            return Ok(Download::default());
        }
        node.only(&["link", "name", "sha256", "size", "max_size"])?;
        let link = node.maybe("link", Node::expr)?;
        if link.as_ref().is_some_and(|link| !link.is_path_under(&["body", "headers"])) {
            return Err(node.at("link").mistake("a link is a member of the reply, as in `.body.download_url`"));
        }
        let size = |node: &Node| {
            crate::files::parse_size(&crate::json::Json::of(node.value).text()).map_err(|cause| node.mistake(cause))
        };
        Ok(Download {
            link,
            name: node.maybe("name", Node::expr)?,
            sha256: node.maybe("sha256", Node::expr)?,
            size: node.maybe("size", Node::expr)?,
            max_size: node.maybe("max_size", size)?,
        })
    }
}
