"""The fields of a posted form or a query."""

from urllib.parse import parse_qs

from sosie.site.refusals import RefusedError

MAX_FIELDS = 200


class Fields:
    """
    >>> fields = Fields(b"by=sex&by=age")
    >>> fields.one("by"), fields.every("by"), fields.one("of")
    ('sex', ['sex', 'age'], '')
    """

    def __init__(self, encoded: bytes) -> None:
        try:
            self._values = parse_qs(encoded.decode(), errors="strict", max_num_fields=MAX_FIELDS)
        except ValueError:
            raise RefusedError("The form cannot be read. Load the page again.") from None

    def one(self, name: str) -> str:
        return self._values.get(name, [""])[0]

    def every(self, name: str) -> list[str]:
        return self._values.get(name, [])
