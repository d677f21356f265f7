"""A short name for what something was made from. Stored versions carry these, so the digits must never change."""

import hashlib


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
