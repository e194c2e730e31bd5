//! Shell completion. The scripts ask Enact at each key press, so a new plugin completes at once.

use enact_contract::args::COMMON_FLAGS;
use enact_contract::builtins;
use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{choice, subject, text};
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use indexmap::IndexSet;

use super::help::{Topic, topic};
use super::{Command, Invoked};
use crate::session::Session;
use crate::views::Outcome;

pub const COMPLETION: Command = Command {
    builtin: Builtin::new("completion", "Print a shell's completion script", |usage| {
        usage
            .arg(subject(choice("shell", "The shell", &["bash", "zsh", "fish"])))
            .arg(text("line", "Print the completions of this command line; the script calls it"))
            .about("Add `source <(enact completion bash)` to ~/.bashrc, the same with zsh to ~/.zshrc, or `enact completion fish | source` to config.fish.")
    }),
    run: |Invoked { session, call, .. }| Box::pin(async move { Ok(complete(session, &call.args).await.into()) }),
};

const BASH: &str = r#"_enact() {
  COMPREPLY=()
  local word
  while IFS= read -r word; do COMPREPLY+=("$word"); done < <(enact completion bash --line="${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
}
complete -o default -F _enact enact
"#;
const ZSH: &str = r#"#compdef enact
_enact() {
  local -a found=(${(f)"$(enact completion zsh --line="${(j: :)words[1,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _enact ]]; then _enact "$@"; else compdef _enact enact; fi
"#;
const FISH: &str = r#"function __enact_complete
  set -l line (commandline -cp | string collect)
  set -l found (enact completion fish --line="$line" 2>/dev/null)
  if set -q found[1]; printf '%s\n' $found; else; __fish_complete_path (commandline -ct); end
end
complete -c enact -f -a '(__enact_complete)'
"#;

pub async fn complete(session: &Session, args: &Json) -> Outcome {
    let text = match (args.get("line").as_str(), args.get("shell").as_str()) {
        (Some(line), _) => candidates(session, line).await.iter().map(|word| format!("{word}\n")).collect(),
        (_, Some("zsh")) => ZSH.to_owned(),
        (_, Some("fish")) => FISH.to_owned(),
        _ => BASH.to_owned(),
    };
    Outcome::worded(Answer::new(&text), text)
}

async fn candidates(session: &Session, line: &str) -> IndexSet<String> {
    let (before, partial) = line.rsplit_once(' ').unwrap_or((line, ""));
    let typed: Vec<&str> = before.split_whitespace().skip(1).collect();
    let asks_about = usize::from(matches!(typed.first(), Some(&"help" | &"describe")));
    let words: Vec<String> =
        typed[asks_about..].iter().take_while(|word| !word.starts_with('-')).map(|word| (*word).to_owned()).collect();
    let all: Vec<String> = match topic(session, &words).await {
        Ok(Topic::Group(group)) => {
            let own = builtins::all().iter().filter(|_| words.is_empty()).map(|builtin| builtin.name);
            let names = group.commands.iter().map(|entry| entry.name.as_str()).chain(own);
            names.filter_map(|name| name.split(' ').nth(words.len().saturating_sub(1))).map(str::to_owned).collect()
        }
        Ok(Topic::Command(usage)) => {
            let after = typed
                .last()
                .and_then(|word| word.strip_prefix("--"))
                .and_then(|flag| usage.args.iter().find(|arg| arg.flag == flag));
            match after.filter(|arg| arg.kind() != Some("boolean")) {
                Some(arg) => arg.choices(),
                None if partial.starts_with('-') => usage
                    .args
                    .iter()
                    .map(|arg| arg.flag.as_str())
                    .chain(COMMON_FLAGS)
                    .map(|flag| format!("--{flag}"))
                    .collect(),
                None => usage.args.iter().filter(|arg| arg.positional).flat_map(|arg| arg.choices()).collect(),
            }
        }
        Err(_) => Vec::new(),
    };
    // A choice is a plugin's text, and the shell puts it on the command line unquoted.
    let is_plain = |word: &String| word.chars().all(|c| c.is_alphanumeric() || "-_.:/@+".contains(c));
    all.into_iter().filter(|word| word.starts_with(partial) && is_plain(word)).collect()
}
