"""The errors that reach a user. Their messages name a cause and a place, never a value."""


class CoatcheckError(Exception):
    """A fault that an operator can mend: a bad policy, a wrong key, a store that is down."""


class Refused(Exception):
    """An exchange that cannot go on. The client gets it in its API's own error shape."""

    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.code = code
        self.status = status
        self.outcome = "refused" if status < 500 else "failed"
