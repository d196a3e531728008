"""Randomness as a pure function of names, so that no worker or process can change it."""

import hashlib


def seed_from(*parts: object) -> int:
    """A 63-bit number that is the same for the same parts on every machine."""
    return int.from_bytes(hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest()) >> 1


def chance_from(*parts: object) -> float:
    """Like `seed_from`, but uniform between 0 and 1."""
    return seed_from(*parts) / 2**63
