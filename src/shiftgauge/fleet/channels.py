"""Where messages go: the Apprise URLs in an environment variable. No URL is ever stored or shown."""

import hashlib
import os
import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Channel:
    """One URL, and its place in the variable, counted from 1."""

    url: str = field(repr=False)
    number: int

    @property
    def mark(self) -> str:
        """Enough of a hash to tell it from the other channels."""
        return hashlib.sha256(self.url.encode()).hexdigest()[:8]

    def send(self, title: str, body: str, level: str, link: str | None) -> str | None:
        """Returns why the message did not arrive, if it did not. Only the ``link`` is left for a channel to follow."""
        from apprise import Apprise, NotifyFormat

        sender = Apprise()
        if not sender.add(self.url):
            return "is no URL that Apprise knows"
        body = _inert(body) + (f"\n{link}" if link else "")
        is_sent = sender.notify(body, _inert(title), notify_type=level, body_format=NotifyFormat.TEXT)
        return None if is_sent else "refused a message, or did not answer"


def channels_in(variable: str) -> list[Channel]:
    """Those that a variable holds, apart by spaces, commas or lines."""
    urls = re.split(r"[\s,]+(?=\w+://)", os.environ.get(variable, "").strip(" \t\r\n,"))
    return [Channel(url, number) for number, url in enumerate(dict.fromkeys(filter(None, urls)), 1)]


def _inert(text: str) -> str:
    """Apprise escapes a body's markup. A space of no width breaks mentions and URLs, and tags in a title."""
    return re.sub(r"@(?=[\w&!])|<(?=[\w!#/@])|:(?=//)", "\\g<0>\u200b", text)
