"""The researcher's key. There is no default: until one is set, nobody has it."""

import os
import secrets

from core.errors import InputError

VARIABLE = "RITORNELLO_STUDY_KEY"
MIN_LENGTH = 16


class WrongKeyError(InputError):
    pass


def check_key(given: str) -> None:
    key = os.environ.get(VARIABLE, "").strip()
    if len(key) < MIN_LENGTH or not key.isascii():
        raise WrongKeyError(
            f"this server has no researcher's key; start it with {VARIABLE} set to "
            f"{MIN_LENGTH} or more ASCII characters"
        )
    if not secrets.compare_digest(given.strip().encode(errors="replace"), key.encode()):
        raise WrongKeyError("that is not the researcher's key")
