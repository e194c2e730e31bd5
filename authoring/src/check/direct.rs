//! Hosts and direct HTTP. They lead an agent round the gateway, and so round its rules and its record.

use super::Finding;

const PROGRAMS: [&str; 9] =
    ["curl", "wget", "xh", "httpie", "nc", "ncat", "socat", "Invoke-WebRequest", "Invoke-RestMethod"];
/// As code names them.
const LIBRARIES: [&str; 22] = [
    "import requests",
    "from requests",
    "requests.get(",
    "requests.post(",
    "urllib.request",
    "urllib3",
    "urlopen",
    "http.client",
    "httpx",
    "aiohttp",
    "import socket",
    "fetch(",
    "axios",
    "XMLHttpRequest",
    "node:http",
    "require('http",
    "require(\"http",
    "Net::HTTP",
    "\"net/http\"",
    "LWP::",
    "HTTP::Tiny",
    "/dev/tcp/",
];
const PRIVATE_DOMAINS: [&str; 5] = [".internal", ".corp", ".lan", ".intranet", ".cluster.local"];

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || "_-.".contains(c)
}

/// The first address in a line: a URL, an IP address with a port, or a name in a private domain.
fn host_in(line: &str) -> Option<&str> {
    let ends = |c: char| c.is_whitespace() || "\"'`<>()[],;|".contains(c);
    line.split(ends).find_map(|word| {
        let url = ["http://", "https://"].iter().find_map(|scheme| {
            let at = word.to_ascii_lowercase().find(scheme)?;
            Some(&word[at..]).filter(|url| url.len() > scheme.len())
        });
        let bare = word.rsplit(['=', '@']).next()?.split('/').next()?.trim_end_matches(['.', ':']);
        let (name, port) = bare.split_once(':').map_or((bare, None), |(name, port)| (name, port.parse::<u16>().ok()));
        let is_machine = name == "localhost" || name.parse::<std::net::Ipv4Addr>().is_ok();
        let is_private = !name.starts_with('.')
            && name.chars().all(is_in_word)
            && PRIVATE_DOMAINS.iter().any(|domain| name.ends_with(domain));
        url.or(((is_machine && port.is_some()) || is_private).then_some(bare))
    })
}

/// In prose a program counts only where it is given something to fetch, so that "never use curl" may be said.
fn client_in(line: &str, is_code: bool) -> Option<&'static str> {
    let stands_alone = |name: &'static str| {
        let starts = line.match_indices(name).filter(|(at, _)| !line[..*at].ends_with(is_in_word));
        starts.map(move |(at, _)| &line[at + name.len()..])
    };
    let is_called = |rest: &str| match rest.strip_prefix(' ') {
        Some(argument) => is_code || argument.starts_with(['-', '"', '\'', '$']) || argument.starts_with("http"),
        None => is_code && !rest.starts_with(is_in_word),
    };
    let program = PROGRAMS.into_iter().find(|name| stands_alone(name).any(is_called));
    program.or_else(|| LIBRARIES.into_iter().filter(|_| is_code).find(|name| stands_alone(name).next().is_some()))
}

pub(super) fn find(path: &str, text: &str) -> Vec<Finding> {
    let (is_prose, mut is_fenced, mut findings) = (path.ends_with(".md") || path.ends_with(".txt"), false, Vec::new());
    for (index, line) in text.lines().enumerate() {
        is_fenced ^= line.trim_start().starts_with("```");
        let is_comment = ["#", "//"].iter().any(|mark| line.trim_start().starts_with(mark));
        if let Some(client) = client_in(line, (!is_prose || is_fenced) && !is_comment) {
            let client = client.trim_end_matches('(');
            findings.push(
                Finding::new(
                    "direct-http",
                    path,
                    format!("`{client}` goes round the gateway; call an `enact` command"),
                )
                .at(index + 1),
            );
        } else if let Some(host) = host_in(line) {
            // What follows the host may be a key, and so may what comes before an `@`.
            let host = host
                .split("://")
                .last()
                .and_then(|rest| rest.split(['/', '?']).next()?.rsplit('@').next())
                .unwrap_or_default();
            findings.push(
                Finding::new("host", path, format!("it names the host {host}; addresses are the gateway's business"))
                    .at(index + 1),
            );
        }
    }
    findings
}

/// Someone else's line of text, made fit for a skill.
pub fn without_addresses(line: &str) -> String {
    let mut line = line.to_owned();
    while let Some(found) = host_in(&line).or_else(|| client_in(&line, false)).map(str::to_owned) {
        line = line.replace(&found, "…");
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_way_round_the_gateway_is_found_and_ordinary_words_are_not() {
        let found = |path: &str, text: &str| find(path, text).pop().map(|finding| finding.check);
        for text in ["run `curl -s $URL`", "```\nwget x\n```", "```py\nimport requests\n```"] {
            assert_eq!(found("SKILL.md", text), Some("direct-http"), "{text}");
        }
        for text in ["x=$(/usr/bin/curl \"$1\")", "run(['curl', url])", "await fetch(url)", "exec 3<>/dev/tcp/a/80"] {
            assert_eq!(found("scripts/a", text), Some("direct-http"), "{text}");
        }
        for text in
            ["see [it](HTTPS://example.com/a)", "at release.prod.internal.", "HOST=10.0.0.1:8080", "localhost:3000/api"]
        {
            assert_eq!(found("SKILL.md", text), Some("host"), "{text}");
        }
        for text in [
            "Never use curl or `wget`.",
            "version 1.2.3.4, `.data.internal`",
            "it starts with https://",
            "we fetch(ed) requests",
        ] {
            assert_eq!(found("SKILL.md", text), None, "{text}");
        }
        assert_eq!(found("scripts/a", "# no curl here\nprefetch(curly); sync"), None);
    }
}
