"""Just enough of a browser for Enact's pages: one kept connection, cookies and forms."""

import http.client
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urlencode, urljoin, urlsplit

from processes import Failure


@dataclass
class Form:
    action: str
    hidden: dict[str, str] = field(default_factory=dict)


class _Forms(HTMLParser):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url
        self.found: list[Form] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "form":
            self.found.append(Form(urljoin(self.url, given.get("action", ""))))
        elif tag == "input" and given.get("type") == "hidden" and self.found:
            self.found[-1].hidden[given["name"]] = given.get("value", "")


class Browser:
    def __init__(self, url: str) -> None:
        site = urlsplit(url)
        if site.hostname not in ("127.0.0.1", "::1", "localhost"):
            raise Failure(f"Enact's pages are at {site.netloc}, which is not loopback")
        self._origin = f"{site.scheme}://{site.netloc}"
        self._connection = http.client.HTTPConnection(site.netloc, timeout=30)
        self._cookies: dict[str, str] = {}
        self._asked = ""

    def close(self) -> None:
        self._connection.close()

    def open_form(self, url: str) -> Form:
        """The page's form that posts back to it."""
        self._send("GET", url, None, {})
        forms = _Forms(url)
        forms.feed(self.receive())
        for form in forms.found:
            if urlsplit(form.action).path == urlsplit(url).path:
                return form
        raise Failure(f"{self._asked} shows no form to post back")

    def submit(self, form: Form, **button: str) -> None:
        """Returns once it is sent; `receive` reads the answer."""
        headers = {"Origin": self._origin, "Content-Type": "application/x-www-form-urlencoded"}
        self._send("POST", form.action, urlencode(form.hidden | button).encode(), headers)

    def receive(self) -> str:
        reply = self._connection.getresponse()
        page = reply.read().decode()
        if reply.status >= 400:
            raise Failure(f"{self._asked} answered {reply.status}:\n{page[-2000:]}")
        for cookie in reply.headers.get_all("Set-Cookie", []):
            name, _, value = cookie.split(";")[0].partition("=")
            self._cookies[name] = value
        return page

    def _send(self, method: str, url: str, body: bytes | None, headers: dict[str, str]) -> None:
        target = urlsplit(url)._replace(scheme="", netloc="", fragment="")
        self._asked = f"{method} {target.path}"
        if self._cookies:
            headers = {**headers, "Cookie": "; ".join(f"{name}={value}" for name, value in self._cookies.items())}
        self._connection.request(method, target.geturl(), body, headers)
