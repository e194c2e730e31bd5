"""Finding the folder's app among many."""

import json
from collections.abc import Iterator

from bench import Bench
from home import Home, answers
from nginx import PROJECT
from processes import run
from report import Row, compared

APPS = 10_000


def measure(bench: Bench) -> Iterator[Row]:
    home = bench.home()
    enter_an_app(home)
    context = home.command("context", check=answers(lambda data: f'"{PROJECT}"' in json.dumps(data)), requests=0)
    filled = home.command("bench", "get-own", "--id", "42")
    # The baseline has no apps and no repository, or it would pay for the lookup too.
    plain = bench.home().read()
    took = bench.time(context, filled, plain)
    yield compared(f"`enact context`, {APPS:,} apps", took[context], "a plain read", took[plain], "1.1")
    yield compared(f"a read with `from:`, {APPS:,} apps", took[filled], "a plain read", took[plain], "1.1")


def enter_an_app(home: Home) -> None:
    """Imports the apps, and makes the working folder a repository of the one that the server knows."""
    remotes = {f"p{number}": f"git@git.example.com:team{number % 100}/p{number}.git" for number in range(APPS)}
    apps = [
        {"name": f"app-{project}", "type": "web", "repos": [remote], "bindings": {"bench": project}}
        for project, remote in remotes.items()
    ]
    (home.cwd / "apps.json").write_text(json.dumps(apps))
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for words in (["init"], ["remote", "add", "origin", remotes[PROJECT]], ["commit", "--allow-empty", "-m", "Start"]):
        run(["git", *identity, *words], home.env, home.cwd)
    home.call("app", "import", "apps.json", "--confirm")
