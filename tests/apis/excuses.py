"""The faults that are a description's or the validator's, and not Enact's.

An excuse covers one fault of the operations that it names. Any other fault of theirs is still unexplained.
"""

import re
from dataclasses import dataclass

from .description import Operation


@dataclass(frozen=True)
class Excuse:
    api: str
    operations: list[str]
    # A regular expression, searched for in the fault's `KIND: PARTICULARS`.
    fault: str
    reason: str


IGNORED = "openapi-core checks a header parameter named Accept or Content-Type, which OpenAPI says to ignore"

EXCUSES = [
    Excuse(
        "jira",
        ["PUT /rest/api/3/issuesecurityschemes/{schemeId}/level/{levelId}/member", "POST /rest/api/3/screenscheme"],
        r"^no valid arguments.*'(securitySchemeLevelMembers|defaultScreen)' was unexpected",
        "The schema requires a member that it neither defines nor allows, so no body is valid",
    ),
    Excuse(
        "jira",
        ["GET /rest/api/3/project/search"],
        r"^an array in the query .*: properties$|CastError: Query parameter error: properties:",
        "`properties` is described as an array of objects with no members, for which the `form` style has no text",
    ),
    Excuse(
        "jira",
        ["POST /rest/api/3/issue/{issueIdOrKey}/attachments"],
        r"^openapi-core: InvalidRequestBody.*is not of type 'string'$",
        "A multipart body is described as one string, and openapi-core reads every such body as an object",
    ),
    Excuse("docker", ["POST /build"], r"Invalid header parameter: Content-type:", IGNORED),
    Excuse(
        "docker",
        ["POST /networks/{id}/connect"],
        r"^no argument takes .*: (Container|EndpointConfig)$|--file is required$|MediaTypeNotFound",
        "A JSON object is described as `application/octet-stream`, so no body fits both its type and its schema",
    ),
    Excuse(
        "docker",
        ["POST /build"],
        r"MediaTypeNotFound",
        "The body is described as `application/octet-stream`, and its `Content-type` header as a tar, which is sent",
    ),
    Excuse(
        "docker",
        ["PUT /containers/{id}/archive", "POST /images/create"],
        r"^openapi-core: InvalidRequestBody.*the file's own bytes.* is not of type 'string'$",
        "An archive is described as a string with no `format: binary`, so openapi-core refuses its bytes",
    ),
    Excuse("digitalocean", ["POST /v2/apps"], r"Invalid header parameter: Accept:", IGNORED),
    Excuse(
        "digitalocean",
        [f"{method} /v2/account/keys/{{ssh_key_identifier}}" for method in ("GET", "PUT", "DELETE")],
        r"^no valid arguments were found: `anyOf` fails at \$:",
        "Each form of the path's parameter is `readOnly`, so openapi-core accepts none in a request",
    ),
    Excuse(
        "digitalocean",
        ["POST /v2/uptime/checks"],
        r"^no argument takes .*: method$|'method' is a required property$",
        "The body requires a member, `method`, that the description never defines",
    ),
]


def excuse(api: str, operation: Operation, kind: str, text: str) -> str | None:
    for known in EXCUSES:
        if known.api == api and str(operation) in known.operations and re.search(known.fault, f"{kind}: {text}"):
            return known.reason
    return None
