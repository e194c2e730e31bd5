//! `enact watch` on a terminal. It reads the stream of `enact watch --json`, so it works wherever that does.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use enact_contract::run::{RunView, State};
use enact_contract::text::visible;
use enact_contract::{Error, Result};
use ratatui::Frame;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Padding, Paragraph, Row, Table, TableState, Wrap};
use serde::Deserialize;

use crate::session::Ending;
use crate::views::{Emphasis, age, local_time};

enum Input {
    Run(Box<RunView>),
    Key(KeyCode, KeyModifiers),
    /// Words for the bottom line.
    Said(String),
    Redraw,
}

#[derive(Deserialize)]
struct Envelope {
    data: Option<serde_json::Value>,
    error: Option<Error>,
}

#[derive(Default)]
struct Screen {
    /// Open ones first, then newest first.
    runs: Vec<RunView>,
    /// Set once the person has moved; until then the top run is shown.
    chosen: Option<String>,
    said: String,
}

fn enact(args: &[&str]) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap_or_default());
    command
        .args(args)
        .arg("--json")
        .env(crate::host::reports::UNTRACED_VARIABLE, "1")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    command
}

pub async fn show(app: Option<&str>) -> Result<Ending> {
    let mut stream = enact(&[&["watch"][..], &app.map(|app| vec!["--app", app]).unwrap_or_default()].concat())
        .spawn()
        .map_err(Error::internal)?;
    let (sender, inputs) = mpsc::channel();
    let (lines, runs, keys) =
        (BufReader::new(stream.stdout.take().expect("it is piped")).lines(), sender.clone(), sender.clone());
    std::thread::spawn(move || {
        for line in lines.map_while(std::io::Result::ok) {
            let Ok(Envelope { data, error }) = serde_json::from_str(&line) else { continue };
            let run = data.and_then(|data| serde_json::from_str(&data.to_string()).ok()).map(Input::Run);
            run.or(error.map(|error| Input::Said(error.to_string()))).map(|input| runs.send(input));
        }
    });
    std::thread::spawn(move || {
        while let Ok(event) = event::read() {
            keys.send(if let Event::Key(key) = event { Input::Key(key.code, key.modifiers) } else { Input::Redraw })
                .ok();
        }
    });
    let shown =
        tokio::task::spawn_blocking(move || ratatui::run(|terminal| Screen::default().run(terminal, &inputs, &sender)))
            .await;
    stream.kill().and_then(|()| stream.wait()).ok();
    shown.map_err(Error::internal)?.map_err(Error::internal)?;
    Ok(Ending::Exit(0))
}

fn colour(state: State) -> Color {
    match Emphasis::of_state(state) {
        Emphasis::Good => Color::Green,
        Emphasis::Bad => Color::Red,
        Emphasis::Attention => Color::Yellow,
        Emphasis::Busy => Color::Cyan,
        _ => Color::Reset,
    }
}

impl Screen {
    fn run(
        mut self,
        terminal: &mut ratatui::DefaultTerminal,
        inputs: &mpsc::Receiver<Input>,
        sender: &mpsc::Sender<Input>,
    ) -> std::io::Result<()> {
        loop {
            terminal.draw(|frame| self.draw(frame))?;
            // The timeout keeps the ages current.
            for input in inputs.recv_timeout(Duration::from_secs(1)).into_iter().chain(inputs.try_iter()) {
                match input {
                    Input::Key(KeyCode::Char('q') | KeyCode::Esc, _)
                    | Input::Key(KeyCode::Char('c'), KeyModifiers::CONTROL) => return Ok(()),
                    Input::Key(KeyCode::Up | KeyCode::Char('k'), _) => self.choose(self.selected().saturating_sub(1)),
                    Input::Key(KeyCode::Down | KeyCode::Char('j'), _) => self.choose(self.selected() + 1),
                    Input::Key(KeyCode::Enter | KeyCode::Char('o'), _) => self.open_page(sender.clone()),
                    Input::Run(run) => self.take(*run),
                    Input::Said(words) => self.said = words,
                    Input::Key(..) | Input::Redraw => {}
                }
            }
        }
    }

    fn take(&mut self, run: RunView) {
        self.runs.retain(|known| known.id != run.id);
        self.runs.insert(0, run);
        self.runs.sort_by(|a, b| (b.state.is_open(), &b.created_at).cmp(&(a.state.is_open(), &a.created_at)));
        self.runs.truncate(1000);
    }

    fn selected(&self) -> usize {
        self.runs.iter().position(|run| Some(&run.id) == self.chosen.as_ref()).unwrap_or(0)
    }

    fn choose(&mut self, index: usize) {
        self.chosen = self.runs.get(index).map(|run| run.id.clone()).or(self.chosen.take());
        self.said.clear();
    }

    fn open_page(&self, sender: mpsc::Sender<Input>) {
        let Some(id) = self.runs.get(self.selected()).map(|run| run.id.clone()) else { return };
        std::thread::spawn(move || {
            let answer = enact(&["console", "--run", &id])
                .output()
                .ok()
                .and_then(|output| serde_json::from_slice::<Envelope>(&output.stdout).ok());
            let words = match answer {
                Some(Envelope { error: Some(error), .. }) => error.to_string(),
                Some(Envelope { data: Some(data), .. }) => format!(
                    "{} {}",
                    if data["opened"] == true { "opened" } else { "open" },
                    data["url"].as_str().unwrap_or_default()
                ),
                _ => "the page could not be opened".to_owned(),
            };
            sender.send(Input::Said(words))
        });
    }

    fn draw(&self, frame: &mut Frame) {
        let details = self.runs.get(self.selected()).map(details).unwrap_or_default();
        let below = (details.len() as u16 + 2).min(frame.area().height / 2);
        let [top, list, detail, bottom] = Layout::vertical([
            Constraint::Length(2),
            Constraint::Fill(1),
            Constraint::Length(below),
            Constraint::Length(1),
        ])
        .areas(frame.area());
        let count = |test: fn(State) -> bool| self.runs.iter().filter(|run| test(run.state)).count();
        frame.render_widget(
            Line::from(vec![
                " Enact ".bold().reversed(),
                format!("  {} open, {} waiting for a person", count(State::is_open), count(State::needs_person)).into(),
            ]),
            top,
        );

        let is_wide = list.width >= 100;
        let rows = self.runs.iter().map(|run| {
            let text = |text: Option<String>| Span::raw(visible(&text.unwrap_or_default()).into_owned());
            let state = format!("● {}", run.state.label()).fg(colour(run.state));
            let cells = [
                state,
                text(Some(run.command.clone())),
                text(run.app.clone()),
                text(run.env.clone()),
                age(&run.created_at).dim(),
            ];
            Row::new(
                cells.into_iter().chain(
                    [text(run.order.as_ref().map(|order| order.text())), run.id.clone().dim()]
                        .into_iter()
                        .filter(|_| is_wide),
                ),
            )
        });
        let columns = [
            ("STATE", Constraint::Length(23)),
            ("COMMAND", Constraint::Fill(3)),
            ("APP", Constraint::Fill(2)),
            ("ENV", Constraint::Length(8)),
            ("AGE", Constraint::Length(4)),
            ("ORDER", Constraint::Fill(2)),
            ("RUN", Constraint::Length(12)),
        ];
        let columns = &columns[..if is_wide { 7 } else { 5 }];
        let table = Table::new(rows, columns.iter().map(|column| column.1))
            .header(Row::new(columns.iter().map(|column| column.0)).dim())
            .column_spacing(2);
        if self.runs.is_empty() {
            frame.render_widget(Line::from(" No runs yet. Each write appears here as it happens.").dim(), list);
        } else {
            let table = table.highlight_symbol("▸ ").row_highlight_style(Style::new().bold());
            frame.render_stateful_widget(table, list, &mut TableState::new().with_selected(self.selected()));
            let title = self
                .runs
                .get(self.selected())
                .map(|run| format!("─ {} · {} ", visible(&run.title()), run.id))
                .unwrap_or_default();
            let block = Block::new().borders(Borders::TOP).title(title).padding(Padding::horizontal(2));
            frame.render_widget(Paragraph::new(details).wrap(Wrap { trim: false }).block(block), detail);
        }
        frame.render_widget(
            Line::from(vec![" ↑↓ choose   o open its page   q quit   ".dim(), self.said.clone().into()]),
            bottom,
        );
    }
}

/// The links and the reason, then the timeline.
fn details(run: &RunView) -> Vec<Line<'static>> {
    let facts = [
        ("confirm", &run.confirm_url),
        ("approve", &run.approval_url),
        ("reason", &run.reason),
        ("silent since", &run.silent_since),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| {
        Some(Line::from(vec![
            format!("{name:<8}  ").fg(colour(run.state)),
            visible(value.as_ref()?).into_owned().into(),
        ]))
    });
    let events = run.timeline.iter().map(|event| {
        Line::from(vec![
            format!("{}  ", local_time(&event.at, "%H:%M:%S")).dim(),
            visible(&event.label()).into_owned().into(),
        ])
    });
    facts.chain(events).collect()
}
