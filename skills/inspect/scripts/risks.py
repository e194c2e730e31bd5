#!/usr/bin/env python3
"""`enact inspect risks`: reads the call on stdin, asks other `enact` commands, and prints one envelope."""

from __future__ import annotations

import calendar
import json
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

RISK, NOT_CHECKED, OK = "risk", "not checked", "ok"
TIMEOUT_SECONDS = 60
MOST_ITEMS = 200
MOST_NAMED = 5


class NotChecked(Exception):
    """Why a check has no verdict."""


@dataclass(frozen=True)
class Finding:
    status: str
    detail: str
    # The command that shows more.
    see: str | None = None


@dataclass(frozen=True)
class Answer:
    command: str
    data: Any
    meta: dict[str, Any]

    def finding(self, status: str, detail: str) -> Finding:
        # Without --env each system answers for its first environment, so a finding says which that was.
        where = f" [{self.meta['env']}]" if self.meta.get("env") else ""
        return Finding(status, detail + where, self.command)


@dataclass(frozen=True)
class Call:
    app: dict[str, Any]
    env: str | None
    stuck_after: int

    def enact(self, *words: str, in_env: bool = True) -> Answer:
        env = [f"--env={self.env}"] if self.env and in_env else []
        line = ["enact", *words, f"--app={self.app['name']}", *env, "--json"]
        try:
            ran = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise NotChecked(f"no answer within {TIMEOUT_SECONDS} seconds") from None
        envelope = json.loads(ran.stdout)
        if not envelope["ok"]:
            # A system with a single address serves every environment, and takes no --env.
            if env and envelope["error"].get("hint") == "leave out --env":
                return self.enact(*words, in_env=False)
            raise NotChecked(envelope["error"]["message"])
        return Answer(shlex.join(line), envelope["data"], envelope["meta"])


def listed(answer: Answer, names: list[str], what: str, is_whole: bool) -> Finding:
    if not names:
        if not is_whole:
            raise NotChecked(f"the list was cut short, with no {what} so far")
        return answer.finding(OK, f"no {what}")
    count = str(len(names)) if is_whole else f"at least {len(names)}"
    rest = ", …" if len(names) > MOST_NAMED else ""
    return answer.finding(RISK, f"{what} ({count}): {', '.join(names[:MOST_NAMED])}{rest}")


def owner(call: Call) -> Finding:
    if call.app["owner"]:
        return Finding(OK, f"owned by {call.app['owner']}")
    return Finding(RISK, "the app's record names no owner")


def alerts(call: Call) -> Finding:
    answer = call.enact("apm", "alerts", f"--limit={MOST_ITEMS}")
    # A silenced alert is still firing.
    names = [
        alert["alert"] + ("" if alert["state"] == "firing" else f" ({alert['state']})")
        for alert in answer.data["items"]
    ]
    return listed(answer, names, "firing alerts", not answer.meta.get("incomplete"))


def release(call: Call) -> Finding:
    kind = call.app["type"]
    if kind in ("service", "server"):
        return server_release(call.enact("server", "status"))
    if kind in ("web", "h5"):
        return web_release(call.enact("web", "status"))
    has = f"the type {kind}" if kind else "no type"
    raise NotChecked(f"only a service's or a web app's release can be read, and this app has {has}")


def server_release(answer: Answer) -> Finding:
    status = answer.data
    state, version = status["release"], status["version"] or f"job version {status['job_version']}"
    if state == "unknown":
        raise NotChecked(f"Nomad has no deployment of {version}")
    if state in ("succeeded", "rejected", "cancelled"):
        return answer.finding(OK, f"none is under way; the last, of {version}, ended as {state}")
    return answer.finding(RISK, f"the release of {version} stands at {state}: {status['reason']}")


def web_release(answer: Answer) -> Finding:
    status = answer.data
    deploy, commit = status["deploy"], status["commit"][:10]
    found = [f"the deploy of {commit} stands at {deploy}"] if deploy not in ("succeeded", "none") else []
    if status["waiting"]:
        orders = ", ".join(str(pull["order"]) for pull in status["waiting"])
        found.append(f"pull requests wait for branch {status['branch']}: {orders}")
    if found:
        return answer.finding(RISK, "; ".join(found))
    if deploy == "none":
        raise NotChecked(f"nothing has reported a deploy of {commit}")
    return answer.finding(OK, f"none is under way; {commit} is deployed")


def runs(call: Call) -> Finding:
    answer = call.enact("run", "list", "--open", "--all", f"--limit={MOST_ITEMS}", in_env=False)
    everyones = answer.data["items"]
    own = [run for run in everyones if run.get("app") == call.app["name"]]
    names = []
    for run in reversed(own):
        minutes = max(
            0, int(time.time() - calendar.timegm(time.strptime(run["created_at"], "%Y-%m-%dT%H:%M:%SZ"))) // 60
        )
        if minutes >= call.stuck_after and (call.env is None or run.get("env") in (None, call.env)):
            names.append(f"{run['id']} ({run['command']}, {run['state']}, {minutes} min)")
    # The app's runs come first, so another app's shows that they are all here.
    is_whole = not answer.meta.get("incomplete") or len(own) < len(everyones)
    return listed(answer, names, f"runs open for {call.stuck_after} minutes or more", is_whole)


def flags(call: Call) -> Finding:
    answer = call.enact("ab", "list", "--stale", f"--limit={MOST_ITEMS}")
    names = [f"{flag['name']} ({flag['age_days']} days old)" for flag in answer.data["items"]]
    return listed(answer, names, "stale flags", not answer.meta.get("incomplete"))


def attempt(check: Callable[[Call], Finding], call: Call) -> Finding:
    try:
        return check(call)
    except NotChecked as cause:
        return Finding(NOT_CHECKED, str(cause))
    except (OSError, ValueError, LookupError, TypeError) as cause:
        # Another version of a plugin may answer in another shape. That must not cost the other checks.
        return Finding(NOT_CHECKED, f"its answer could not be read: {cause!r}")


def main() -> None:
    given = json.load(sys.stdin.buffer)
    call = Call(given["app"], given["env"], given["args"]["stuck_after"])
    checks = [owner, alerts, release, runs, flags]
    with ThreadPoolExecutor(len(checks)) as pool:
        started = {check.__name__: pool.submit(attempt, check, call) for check in checks}
    findings = [(name, future.result()) for name, future in started.items()]
    findings.sort(key=lambda named: (RISK, NOT_CHECKED, OK).index(named[1].status))

    missed = [name for name, finding in findings if finding.status == NOT_CHECKED]
    meta = {
        "warnings": [f"not checked, so there may be more risks: {', '.join(missed)}"] if missed else [],
        "next": [
            {"command": finding.see, "why": f"Shows more of the {name}."}
            for name, finding in findings
            if finding.status == RISK and finding.see
        ],
    }
    items = [{"check": name, "status": finding.status, "detail": finding.detail} for name, finding in findings]
    json.dump({"ok": True, "meta": meta, "data": {"items": items}}, sys.stdout)


if __name__ == "__main__":
    main()
