"""Calls every operation through Enact, and judges the request that arrives."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from processes import say

from . import arrival, excuses, paging, validator
from .commands import Command, commands_for
from .description import Description, Object, Operation
from .markdown import share, table
from .options import Options
from .recorder import Recorder, Request, recording
from .user import SECRET, User, new_user
from .values import Call, Generator, NoValue

VALID, AIDED, EXPLAINED, UNEXPLAINED = GRADES = ("Valid", "Valid with help", "Explained", "Unexplained")


@dataclass
class Verdict:
    api: str
    operation: Operation
    # The kind of each fault, and its particulars.
    faults: list[tuple[str, str]] = field(default_factory=list)
    # The help that the validator needed.
    aids: list[str] = field(default_factory=list)

    def causes(self) -> list[tuple[str, str, str]]:
        """The grade, the cause and the particulars of all that kept it from being plainly valid."""
        found = []
        for kind, text in self.faults:
            excuse = excuses.excuse(self.api, self.operation, kind, text)
            found.append((EXPLAINED, excuse, text) if excuse else (UNEXPLAINED, kind, text))
        return found or [(AIDED, aid, "") for aid in self.aids]

    def grade(self) -> str:
        return max((grade for grade, _, _ in self.causes()), key=GRADES.index, default=VALID)


def measure(options: Options) -> list[str]:
    verdicts = [verdict for api, file in options.files().items() for verdict in _try_api(api, file, options)]
    rows = [_row(api, [verdict for verdict in verdicts if verdict.api == api]) for api in options.files()]
    found = [table(["API", "Operations", *GRADES, "Judged valid"], [*rows, _row("All", verdicts)]), *options.absences()]
    for grade in (AIDED, EXPLAINED, UNEXPLAINED):
        if causes := _cause_rows(verdicts, grade):
            found += [f"### {grade}", table(["Cause", "Operations", "Example"], causes)]
    return found


def _try_api(api: str, file: Path, options: Options) -> list[Verdict]:
    description = Description(file)
    operations = [operation for operation in description.operations() if options.match in str(operation)]
    operations = operations[:: options.every]
    say(f"  {api}: {len(operations)} operations")
    with recording() as recorder, new_user(options.enact) as user:
        trial = Trial(api, description, user, user.install(api, file, recorder.url), recorder, options)
        return [trial.judge(operation) for operation in operations]


@dataclass
class Trial:
    api: str
    description: Description
    user: User
    commands: list[Command]
    recorder: Recorder
    options: Options

    def judge(self, operation: Operation) -> Verdict:
        verdict = Verdict(self.api, operation)
        command = next(iter(commands_for(str(operation), self.commands)), None)
        if command is None:
            verdict.faults.append(("no command sends it", ""))
            return verdict
        generator = Generator(self.description, f"{self.options.seed} {operation}")
        try:
            call = generator.call(operation, command.media_type(operation))
        except NoValue as cause:
            verdict.faults.append(("no valid arguments were found", str(cause)))
            return verdict
        # A parameter may be the system's credential as well, and then either may supply it.
        call.parameters |= dict.fromkeys(self.description.credentials() & set(call.parameters), SECRET)
        arguments, untaken = command.arguments(operation, call, self.user.folder / "upload.bin")
        answer, request = self._send(command, arguments)
        for place, name in untaken:
            _withdraw(call, place, name)
            if not self._is_enacts_to_fill(command, name, request):
                verdict.faults.append((f"no argument takes a value of the {place}", name))
        if request is None:
            error = answer.get("error", {"code": "no error", "message": ""})
            verdict.faults.append((f"nothing was sent: {error['code']}", error["message"]))
        else:
            verdict.faults += arrival.losses(operation, call, request)
            errors, verdict.aids = validator.judge(self.description, operation, request)
            verdict.faults += errors
        if self.options.verbose and verdict.faults:
            given = json.dumps(arguments, ensure_ascii=False)
            say(f"{operation}\n  {' '.join(command.words)} {given}\n  {request}\n  {verdict.faults}")
        return verdict

    def _send(self, command: Command, arguments: Object) -> tuple[Object, Request | None]:
        self.recorder.requests.clear()
        flags = [] if command.described["effect"] == "read" else ["--confirm"]
        answer = self.user.call(*command.words, *flags, "--input", "-", stdin=json.dumps(arguments))
        if isinstance(run := answer.get("data"), dict) and "confirm_url" in run:
            self.user.confirm(run["confirm_url"])
            answer = self.user.call("run", "wait", answer["meta"]["run"])
        return answer, next(iter(self.recorder.requests), None)

    def _is_enacts_to_fill(self, command: Command, name: str, request: Request | None) -> bool:
        """A list's paging and the system's credential need no argument."""
        if "pages" in command.manifest and name in paging.PARAMETERS[self.api].split():
            return True
        return request is not None and (name, SECRET) in [*request.query, *request.headers.items()]


def _withdraw(call: Call, place: str, name: str) -> None:
    """What could not be given is not expected to arrive."""
    if place != "body":
        del call.parameters[place, name]
    elif isinstance(call.body, dict) and len(call.body) > 1:
        del call.body[name]
    else:
        call.body = None


def _row(name: str, verdicts: list[Verdict]) -> list[object]:
    grades = Counter(verdict.grade() for verdict in verdicts)
    judged_valid = share(grades[VALID] + grades[AIDED], len(verdicts))
    return [name, len(verdicts), *(grades[grade] for grade in GRADES), judged_valid]


def _cause_rows(verdicts: list[Verdict], grade: str) -> list[list[str]]:
    """An operation counts once under each of its causes."""
    by_cause: dict[str, list[tuple[Verdict, str]]] = defaultdict(list)
    for verdict in verdicts:
        for cause, text in {cause: text for graded, cause, text in verdict.causes() if graded == grade}.items():
            by_cause[cause].append((verdict, text))
    rows = []
    for cause, cases in sorted(by_cause.items(), key=lambda entry: -len(entry[1])):
        counts = ", ".join(f"{api} {count}" for api, count in Counter(verdict.api for verdict, _ in cases).items())
        verdict, text = cases[0]
        rows.append([cause, counts, f"`{verdict.operation}` {text[:200]}"])
    return rows
