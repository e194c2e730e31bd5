//! The branch and commit that are checked out, and whether that commit is pushed.

use std::collections::{BinaryHeap, HashSet};

use enact_contract::call::Head;
use gix_hash::ObjectId;
use gix_object::FindExt;
use gix_ref::file::Store;

use super::Repository;

/// How many of the remotes' commits are searched for HEAD.
const MOST_COMMITS: usize = 20_000;
/// A commit may be dated before its parent, if a clock was wrong.
const SKEW_SECONDS: i64 = 24 * 3600;

pub(super) async fn read(repository: &Repository) -> Option<Head> {
    let (mut head, commit) = {
        let refs = open(repository);
        let reference = refs.find("HEAD").ok()?;
        let branch = reference.target.try_name().map(ToOwned::to_owned);
        let id_of =
            |name: &gix_ref::FullName| refs.try_find(name.as_ref()).ok()??.target.try_id().map(ToOwned::to_owned);
        let commit = branch.as_ref().map_or_else(|| reference.target.try_id().map(ToOwned::to_owned), id_of);
        let short = branch.map(|name| name.shorten().to_string());
        // Usually the branch's own remote ref says so, and nothing more need be read.
        let tracking = short.as_ref().and_then(|short| id_of(&format!("refs/remotes/origin/{short}").try_into().ok()?));
        (
            Head {
                branch: short,
                commit: commit.map(|commit| commit.to_string()),
                pushed: commit.is_some() && tracking == commit,
            },
            commit,
        )
    };
    if let Some(commit) = commit.filter(|_| !head.pushed) {
        let repository = repository.clone();
        head.pushed = tokio::task::spawn_blocking(move || is_on_a_remote(&repository, commit))
            .await
            .ok()
            .flatten()
            .unwrap_or(false);
    }
    Some(head)
}

fn open(repository: &Repository) -> Store {
    if repository.git_dir == repository.common_dir {
        Store::at(repository.git_dir.clone(), repository.hash)
    } else {
        Store::for_linked_worktree(repository.git_dir.clone(), repository.common_dir.clone(), repository.hash)
    }
}

/// Walks back from the remotes' branches, newest first, until the commits are older than the one sought.
fn is_on_a_remote(repository: &Repository, sought: ObjectId) -> Option<bool> {
    let refs = open(repository);
    let listing = refs.iter().ok()?;
    let tips = listing
        .prefixed("refs/remotes/".try_into().ok()?)
        .ok()?
        .filter_map(|reference| Some(reference.ok()?.target.try_id()?.to_owned()));
    let mut seen: HashSet<ObjectId> = tips.collect();
    if seen.contains(&sought) {
        return Some(true);
    }
    let objects = gix_odb::at(repository.common_dir.join("objects"), repository.hash).ok()?;
    let mut buffer = Vec::new();
    let mut load = |id: &ObjectId| {
        let commit = objects.find_commit_iter(id, &mut buffer).ok()?;
        Some((commit.committer().ok()?.seconds(), commit.parent_ids().collect::<Vec<_>>()))
    };
    let earliest = load(&sought)?.0 - SKEW_SECONDS;
    let mut queue: BinaryHeap<_> = seen.iter().filter_map(&mut load).collect();
    while let Some((_, parents)) = queue.pop().filter(|(time, _)| *time >= earliest && seen.len() < MOST_COMMITS) {
        if parents.contains(&sought) {
            return Some(true);
        }
        queue.extend(parents.iter().filter(|parent| seen.insert(**parent)).filter_map(&mut load));
    }
    Some(false)
}
