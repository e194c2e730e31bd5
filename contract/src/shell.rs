//! Reads an agent's shell line well enough to see which programs it runs, and which addresses it calls.
//!
//! It is no shell. `is_plain` is exact, since a command is allowed by it. The rest is a best effort.

use std::collections::HashMap;
use std::iter::Peekable;
use std::str::Chars;

/// How deep `$(…)` and `sh -c` are followed.
const DEEPEST: usize = 8;
/// Words that stand before the program that does the work.
const WRAPPERS: [&str; 18] = [
    "!", "{", "command", "do", "elif", "else", "env", "exec", "if", "nice", "nohup", "sudo", "then", "time", "timeout",
    "until", "while", "xargs",
];
const SHELLS: [&str; 4] = ["sh", "bash", "zsh", "dash"];
const HTTP_CLIENTS: [&str; 6] = ["curl", "wget", "http", "https", "xh", "xhs"];
const INTERPRETERS: [&str; 7] = ["python", "node", "deno", "bun", "ruby", "perl", "php"];
/// Flags of curl and wget whose value is a body. Without `-X`, they make the request a POST.
const BODY_FLAGS: [&str; 9] =
    ["-d", "--data", "--data-raw", "--data-binary", "--data-urlencode", "--json", "-F", "--form", "--post-data"];
/// Other flags whose value may look like an address, and is not the one that is called.
const VALUE_FLAGS: [&str; 8] = ["-H", "--header", "-e", "--referer", "-o", "--output", "-x", "--proxy"];

#[derive(Debug, Default)]
pub struct ShellLine {
    /// The words of each command in it, those inside `$(…)` too.
    pub commands: Vec<Vec<String>>,
    /// Whether it is one command, in which a shell would do nothing but take the quotes off.
    pub is_plain: bool,
}

#[derive(Debug, PartialEq)]
pub struct HttpCall {
    pub method: String,
    pub url: String,
}

struct Reader<'a> {
    rest: Peekable<Chars<'a>>,
    depth: usize,
    line: ShellLine,
    words: Vec<String>,
    word: Option<String>,
}

impl ShellLine {
    pub fn read(text: &str) -> Self {
        Self::read_at(text, 0)
    }

    fn read_at(text: &str, depth: usize) -> Self {
        if depth > DEEPEST {
            return ShellLine::default();
        }
        let line = ShellLine { commands: Vec::new(), is_plain: true };
        Reader { rest: text.trim_matches([' ', '\n']).chars().peekable(), depth, line, words: Vec::new(), word: None }
            .read()
    }

    pub fn http_calls(&self) -> Vec<HttpCall> {
        let mut variables = HashMap::new();
        let mut calls = Vec::new();
        for words in &self.commands {
            let Some((program, args)) = program_of(words).filter(|(program, _)| *program != "export") else {
                variables.extend(words.iter().filter_map(|word| assignment(word)));
                continue;
            };
            let args: Vec<String> = args.iter().map(|arg| expand(arg, &variables)).collect();
            if HTTP_CLIENTS.contains(&program) {
                calls.extend(calls_of_client(&args));
            } else if INTERPRETERS.contains(&program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')) {
                calls.extend(args.iter().flat_map(|code| addresses_in(code)));
            }
        }
        calls
    }
}

/// The name of the program that a command runs, and its arguments.
pub fn program_of(words: &[String]) -> Option<(&str, &[String])> {
    let is_preamble = |word: &String| {
        let is_flag_or_number = word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        is_flag_or_number || assignment(word).is_some() || WRAPPERS.contains(&word.as_str())
    };
    let at = words.iter().position(|word| !is_preamble(word))?;
    Some((words[at].rsplit('/').next()?, &words[at + 1..]))
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(is_in_name))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Fills in a variable at the start of a word, which is where an address has its host.
fn expand(word: &str, variables: &HashMap<&str, &str>) -> String {
    let Some(named) = word.strip_prefix('$') else { return word.to_owned() };
    let named = named.trim_prefix('{');
    let (name, rest) = named.split_at(named.find(|c| !is_in_name(c)).unwrap_or(named.len()));
    match variables.get(name) {
        Some(value) => format!("{value}{}", rest.trim_prefix('}')),
        None => word.to_owned(),
    }
}

fn calls_of_client(args: &[String]) -> Vec<HttpCall> {
    let (mut method, mut has_body, mut urls) = (None, false, Vec::new());
    let mut args = args.iter().map(|arg| arg.as_str().trim_prefix("--url="));
    while let Some(arg) = args.next() {
        match arg {
            "-X" | "--request" | "--method" => method = args.next(),
            "GET" | "POST" | "PUT" | "PATCH" | "DELETE" => method = Some(arg),
            _ if arg.starts_with("-X") => method = Some(&arg[2..]),
            _ if BODY_FLAGS.contains(&arg) => has_body |= args.next().is_some(),
            _ if VALUE_FLAGS.contains(&arg) => drop(args.next()),
            _ if arg.starts_with('-') => {}
            _ if arg.starts_with("http://") || arg.starts_with("https://") => urls.push(arg.to_owned()),
            _ if arg.contains(['.', ':']) && !arg.contains(['=', ' ']) => urls.push(format!("http://{arg}")),
            _ => {}
        }
    }
    let method = method.unwrap_or(if has_body { "POST" } else { "GET" }).to_uppercase();
    urls.into_iter().map(|url| HttpCall { method: method.clone(), url }).collect()
}

fn addresses_in(code: &str) -> impl Iterator<Item = HttpCall> {
    let pieces = code.split(|c: char| c.is_whitespace() || "\"'`()<>".contains(c));
    let urls = pieces.filter(|piece| piece.starts_with("http://") || piece.starts_with("https://"));
    urls.map(|url| HttpCall { method: "GET".into(), url: url.to_owned() })
}

impl Reader<'_> {
    fn read(mut self) -> ShellLine {
        while let Some(c) = self.rest.next() {
            let is_literal = c.is_alphanumeric() || "-_./:,@+%".contains(c) || (c == '=' && self.word.is_some());
            self.line.is_plain &= is_literal || " '\"".contains(c);
            match c {
                ' ' | '\t' => self.end_word(),
                '\'' => self.single_quoted(),
                '"' => self.double_quoted(),
                '\\' => self.escaped(),
                '`' => self.substitution('`'),
                '$' if self.rest.next_if_eq(&'(').is_some() => self.substitution(')'),
                '#' if self.word.is_none() => while self.rest.next_if(|c| *c != '\n').is_some() {},
                '<' | '>' => self.redirect(c),
                '\n' => self.end_line(),
                ';' | '&' | '|' | '(' | ')' => self.end_command(),
                _ => self.push(c),
            }
        }
        self.end_command();
        self.line
    }

    fn push(&mut self, c: char) {
        self.word.get_or_insert_default().push(c);
    }

    fn escaped(&mut self) {
        if let Some(c) = self.rest.next().filter(|c| *c != '\n') {
            self.push(c);
        }
    }

    fn single_quoted(&mut self) {
        let word = self.word.get_or_insert_default();
        word.extend(std::iter::from_fn(|| self.rest.next_if(|c| *c != '\'')));
        self.line.is_plain &= self.rest.next().is_some();
    }

    fn double_quoted(&mut self) {
        self.word.get_or_insert_default();
        while let Some(c) = self.rest.next() {
            // An interactive shell fills `!` from its history.
            self.line.is_plain &= !"$`!".contains(c);
            match c {
                '"' => return,
                '\\' if self.rest.peek().is_some_and(|next| "\"\\$`\n".contains(*next)) => self.escaped(),
                '`' => self.substitution('`'),
                '$' if self.rest.next_if_eq(&'(').is_some() => self.substitution(')'),
                _ => self.push(c),
            }
        }
        self.line.is_plain = false;
    }

    fn substitution(&mut self, closer: char) {
        let (mut inner, mut open) = (String::new(), 0);
        for c in self.rest.by_ref() {
            if c == closer && open <= 0 {
                break;
            }
            open += i32::from(c == '(') - i32::from(c == ')');
            inner.push(c);
        }
        self.line.commands.extend(ShellLine::read_at(&inner, self.depth + 1).commands);
        self.push('$');
    }

    /// `<<` stays as a word, for `end_line` to find.
    fn redirect(&mut self, c: char) {
        self.end_word();
        if c == '<' && self.rest.next_if_eq(&'<').is_some() && self.rest.next_if_eq(&'<').is_none() {
            self.rest.next_if_eq(&'-');
            self.words.push("<<".into());
        }
        self.rest.next_if_eq(&'&');
    }

    /// A here-document becomes one more word of its command.
    fn end_line(&mut self) {
        self.end_word();
        let end_mark = self.words.iter().skip_while(|word| *word != "<<").nth(1).cloned();
        if let Some(end_mark) = end_mark {
            let mut document = String::new();
            while self.rest.peek().is_some() {
                let line: String = self.rest.by_ref().take_while(|c| *c != '\n').collect();
                if line.trim() == end_mark {
                    break;
                }
                document += &(line + "\n");
            }
            self.words.push(document);
        }
        self.end_command();
    }

    fn end_word(&mut self) {
        self.words.extend(self.word.take());
    }

    fn end_command(&mut self) {
        self.end_word();
        let words = std::mem::take(&mut self.words);
        if let Some((program, [.., flag, script])) = program_of(&words)
            && SHELLS.contains(&program)
            && (flag.ends_with('c') || words.contains(&"<<".to_owned()))
        {
            self.line.commands.extend(ShellLine::read_at(script, self.depth + 1).commands);
            self.line.is_plain = false;
        }
        if !words.is_empty() {
            self.line.commands.push(words);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn calls(line: &str) -> Vec<String> {
        ShellLine::read(line).http_calls().iter().map(|call| format!("{} {}", call.method, call.url)).collect()
    }

    #[test]
    fn an_address_is_found_however_it_is_called() {
        for (line, expected) in [
            ("curl -s https://a.test/x | jq .", "GET https://a.test/x"),
            ("cd /x && /usr/bin/curl -XDELETE 'https://a.test/x?y=1&z=2'", "DELETE https://a.test/x?y=1&z=2"),
            ("curl -d '{}' -H 'Referer: https://b.test' a.test:3000/x", "POST http://a.test:3000/x"),
            ("echo \"got $(timeout 5 curl --url=https://a.test/x)\"", "GET https://a.test/x"),
            ("export U=https://a.test; curl \"${U}/x\" 2>&1", "GET https://a.test/x"),
            ("for n in 1 2; do wget -qO- https://a.test/$n; done", "GET https://a.test/$n"),
            ("bash -lc 'xh PUT https://a.test/x a=1.5'", "PUT https://a.test/x"),
            ("curl \\\n  https://a.test/x", "GET https://a.test/x"),
            ("python3.11 - <<'END'\nget(\"https://a.test/x\")\nEND", "GET https://a.test/x"),
        ] {
            assert_eq!(calls(line), [expected], "{line}");
        }
    }

    #[test]
    fn an_address_that_is_only_spoken_of_is_not_called() {
        for line in [
            "git clone https://a.test/x.git",
            "grep -r 'curl https://a.test' .",
            "enact issue create --body 'curl https://a.test/x; fails'",
            "cat > notes.md <<END\ncurl https://a.test/x\nEND",
            "ls # curl https://a.test/x",
        ] {
            assert_eq!(calls(line), [""; 0], "{line}");
        }
    }

    #[test]
    fn a_line_is_plain_only_if_a_shell_would_leave_its_words_alone() {
        for line in ["enact a --jq '.b | $c; `d`'", "enact a --title=\"b \\\"c\\\"; 创建\" --wait=25\n"] {
            assert!(ShellLine::read(line).is_plain, "{line}");
        }
        for rest in
            ["; b", "| b", "> b", "\nb", "$b", "\"$(b)\"", "\"`b`\"", "*", "{b,c}", "~", "'b", "\"b", "\\b", "=b"]
        {
            assert!(!ShellLine::read(&format!("enact a {rest}")).is_plain, "{rest}");
        }
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn a_plain_line_has_the_words_that_a_shell_would_give(line in "[ab '\"\\\\$;#<(`\n]{0,12}") {
            let read = ShellLine::read(&line);
            if read.is_plain {
                prop_assert_eq!(Some(read.commands.concat()), shlex::split(&line));
            }
        }
    }
}
