"""The share of the lists with paging for which the import found it."""

from collections.abc import Callable

from .commands import commands_for
from .description import Description, Operation
from .markdown import share, table
from .options import Options
from .recorder import recording
from .user import new_user

# Whether a GET has paging. Each rule is model-labelled from the description alone, and is given the names of the
# query's parameters, the names of the reply's members, and the operation.
RULES: dict[str, Callable[[set[str], set[str], Operation], object]] = {
    "stripe": lambda query, reply, _: query & {"starting_after", "page"},
    "kubernetes": lambda query, reply, get: "continue" in query and get.raw.get("x-kubernetes-action") == "list",
    "jira": lambda query, reply, _: query & {"startAt", "offset", "after", "cursor", "nextPageToken"},
    "gitlab": lambda query, reply, _: "page" in query,
    "sentry": lambda query, reply, _: "cursor" in query,
    "pagerduty": lambda query, reply, _: query & {"offset", "cursor"},
    "slack": lambda query, reply, _: query & {"cursor", "page"},
    "keycloak": lambda query, reply, _: query >= {"first", "max"},
    # Its `limit` only cuts a list short.
    "docker": lambda query, reply, _: False,
    # One operation that gets a single action has these parameters too.
    "digitalocean": lambda query, reply, _: query & {"page", "page_token"} and "action" not in reply,
    "trello": lambda query, reply, _: "page" in query or query >= {"before", "limit"},
    "netbox": lambda query, reply, _: "offset" in query,
    "bitbucket": lambda query, reply, _: reply >= {"next", "values"},
}

# The parameters that a paged command may keep to itself.
PARAMETERS = {
    "stripe": "starting_after ending_before page limit",
    "kubernetes": "continue limit",
    "jira": "startAt offset after cursor nextPageToken maxResults limit",
    "gitlab": "page per_page",
    "sentry": "cursor per_page",
    "pagerduty": "offset cursor limit",
    "slack": "cursor page limit count",
    "keycloak": "first max",
    "docker": "",
    "digitalocean": "page page_token per_page",
    "trello": "page before limit",
    "netbox": "offset limit",
    "bitbucket": "page pagelen",
}


def measure(options: Options) -> list[str]:
    rows, misses, others = [], [], []
    all_found = all_lists = 0
    for api, file in options.files().items():
        description = Description(file)
        with recording() as recorder, new_user(options.enact) as user:
            commands = user.install(api, file, recorder.url)
        gets = [operation for operation in description.operations() if operation.method == "GET"]
        lists = {str(get) for get in gets if RULES[api](get.query_names(), description.reply_members(get), get)}
        paged = {str(get) for get in gets if any("pages" in it.manifest for it in commands_for(str(get), commands))}
        rows.append([api, share(len(lists & paged), len(lists)), str(len(paged - lists))])
        misses += [f"- {api}: `{request}`" for request in sorted(lists - paged)]
        others += [f"- {api}: `{request}`" for request in sorted(paged - lists)]
        all_found += len(lists & paged)
        all_lists += len(lists)
    rows.append(["All", share(all_found, all_lists), str(len(others))])
    found = [table(["API", "Paging found", "Paged outside the rule"], rows), *options.absences()]
    for heading, lines in (("### Missed", misses), ("### Paged outside the rule", others)):
        if lines:
            found += [heading, "\n".join(lines)]
    return found
