"""How often `enact search` finds a right command from a person's words, with four large APIs installed."""

import statistics
import time

from .commands import commands_for
from .markdown import share, table
from .options import HALVES, Options, labels
from .recorder import recording
from .user import new_user

PLUGINS = {
    "github.com/api.github.com.json": "github",
    "stripe.com.json": "stripe",
    "kubernetes.io.json": "k8s",
    "atlassian.com/jira.json": "jira",
}


def measure(options: Options) -> list[str]:
    rows, misses = [], []
    with recording() as recorder, new_user(options.enact) as user:
        commands = {api: user.install(name, options.directory / api, recorder.url) for api, name in PLUGINS.items()}
        for half in HALVES:
            ranks, seconds = [], []
            for entry in labels("search", half):
                right = [
                    " ".join(command.words)
                    for answer in entry["right"]
                    for command in commands_for(answer["request"], commands[answer["api"]])
                ]
                start = time.perf_counter()
                items = user.data("search", *entry["task"].split())["items"]
                seconds.append(time.perf_counter() - start)
                offered = [item["command"].removeprefix("enact ") for item in items]
                rank = next((rank for rank, command in enumerate(offered, 1) if command in right), None)
                ranks.append(rank)
                if half == "tuning" and (rank is None or rank > 3):
                    misses.append([entry["task"], str(rank or "none"), ", ".join(right), ", ".join(offered[:3])])
            within = [share(sum(rank is not None and rank <= top for rank in ranks), len(ranks)) for top in (3, 8)]
            rows.append([half, *within, f"{statistics.median(seconds) * 1000:.0f} ms"])
    found = [table(["Half", "In the first 3", "In the first 8", "Median time"], rows)]
    if misses:
        found += ["### Missed in the tuning half", table(["Task", "Rank", "Right", "First 3"], misses)]
    return found
