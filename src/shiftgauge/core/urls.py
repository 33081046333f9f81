"""URLs as they may be shown or stored."""

import os
import re

_SCHEME = re.compile(r"(\w+::)*[a-zA-Z][\w+.-]+://")
# A user, or a user and a password, which people paste with any character in it. And a query, as of a signed URL.
_USER, _QUERY = re.compile(r"(?<=://)(?:[^\s/:@]*:(?!\d+/|/)\S*|[^\s/]*)@"), re.compile(r"\?[^\s/?]*=\S*")


def is_url(given: object) -> bool:
    """Whether an input is named by a URL."""
    return isinstance(given, str) and _SCHEME.match(given) is not None and not os.path.lexists(given)


def without_credentials(text: str) -> str:
    """Some text, with no user, password or query in any URL that it holds.

    >>> without_credentials("Cannot read sftp://ann:s3/cret@host/a.csv or https://host/b.csv?sig=abc")
    'Cannot read sftp://host/a.csv or https://host/b.csv'
    """
    return re.sub(r"://(?:(?!::[\w+.-]+://)\S)+", lambda url: _QUERY.sub("", _USER.sub("", url[0])), text)
