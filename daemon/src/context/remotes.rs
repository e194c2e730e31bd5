//! A repository's remotes, as git would resolve them.

use std::path::Path;

use enact_contract::apps::Repo;
use enact_contract::call::Remote;
use gix_config::file::{Metadata, includes, init};
use gix_config::{File, Source};

use super::{Evidence, Place, ssh};

pub(super) fn read(
    place: &Place,
    git_dir: &Path,
    common_dir: &Path,
    evidence: &mut Evidence,
) -> (Vec<Remote>, gix_hash::Kind) {
    let files = place
        .user_configs
        .iter()
        .map(|path| (path.clone(), Source::User))
        .chain([(common_dir.join("config"), Source::Local)]);
    let files: Vec<Metadata> = files
        .filter(|(path, _)| evidence.note(path.clone()))
        .map(|(path, source)| Metadata::from(source).at(path))
        .collect();
    let paths = gix_config::path::interpolate::Context {
        home_dir: place.home.as_deref(),
        git_install_dir: None,
        home_for_user: None,
    };
    let conditions = includes::conditional::Context {
        git_dir: Some(git_dir),
        current_dir: Some(&place.cwd),
        branch_name: None,
        hostname: Some(&includes::conditional::hostname),
    };
    let options = init::Options {
        includes: includes::Options::follow(paths, conditions),
        lossy: true,
        ..init::Options::default()
    };
    let config = File::from_paths_metadata(files, options).ok().flatten().unwrap_or_default();
    for included in
        config.sections().filter(|section| section.meta().level > 0).filter_map(|section| section.meta().path.clone())
    {
        evidence.note(included);
    }

    let values = |section: &'static str, key: &'static str| {
        let named = config
            .sections_by_name(section)
            .into_iter()
            .flatten()
            .filter_map(|section| Some((section.header().subsection_name()?.to_string(), section)));
        named
            .flat_map(move |(name, section)| {
                section.values(key).into_iter().map(move |value| (name.clone(), value.to_string()))
            })
            .collect::<Vec<_>>()
    };
    let rewrites = values("url", "insteadOf");
    let mut remotes = Vec::new();
    for (name, address) in values("remote", "url") {
        let rewrite =
            rewrites.iter().filter(|(_, short)| address.starts_with(short)).max_by_key(|(_, short)| short.len());
        // `insteadOf` may expand an alias into the real address, or send the real one to a mirror, so both count.
        let spellings =
            rewrite.map(|(long, short)| format!("{long}{}", &address[short.len()..])).into_iter().chain([address]);
        for address in spellings {
            let Some(repo) = Repo::parse(&address) else { continue };
            let is_ssh = address.split_once("://").is_none_or(|(scheme, _)| scheme.contains("ssh"));
            let real_host =
                place.home.as_ref().filter(|_| is_ssh).and_then(|home| ssh::host_name(&repo.host, home, evidence));
            // GitHub and GitLab also take SSH on port 443, under a name of its own.
            let reached = real_host.as_deref().unwrap_or(&repo.host);
            let usual_host =
                ["ssh.", "altssh."].iter().find_map(|prefix| reached.strip_prefix(prefix)).map(str::to_owned);
            let real: Vec<Repo> =
                usual_host.into_iter().chain(real_host).map(|host| Repo { host, path: repo.path.clone() }).collect();
            for remote in real.into_iter().chain([repo]).map(|repo| Remote { name: name.clone(), repo }) {
                if !remotes.contains(&remote) {
                    remotes.push(remote);
                }
            }
        }
    }
    // An `origin` that is a local path says nothing of the app, and still leaves the others side remotes.
    let has_origin = values("remote", "url").iter().any(|(name, _)| Remote::MAIN.contains(&name.as_str()));
    if has_origin && !remotes.iter().any(Remote::is_main) {
        remotes.clear();
    }
    remotes.sort_by_key(|remote| Remote::MAIN.iter().position(|name| *name == remote.name).unwrap_or(2));
    let is_sha256 = config.string("extensions.objectFormat").is_some_and(|format| format == "sha256");
    (remotes, if is_sha256 { gix_hash::Kind::Sha256 } else { gix_hash::Kind::Sha1 })
}
