"""Kafka's usual choice of partition for a key, compiled.

kafka-python hashes in pure Python, which for a URL costs as much as all the rest of a send.
"""

import numpy as np

from lmstream.compiled import Bytes, Ints, kernel, starts_of

_SEED = 0x9747B28C
_FACTOR = 0x5BD1E995
_WORD = 0xFFFFFFFF


def choose_partitions(keys: list[bytes], count: int) -> list[int]:
    data = np.frombuffer(b"".join(keys), np.uint8)
    hashes = _murmur2(data, starts_of([len(key) for key in keys]))
    chosen: list[int] = ((hashes & 0x7FFFFFFF) % count).tolist()
    return chosen


@kernel
def _murmur2(data: Bytes, starts: Ints) -> Ints:
    """Austin Appleby's MurmurHash2 of each run of bytes."""
    hashes = np.empty(len(starts) - 1, np.int64)
    for index in range(len(hashes)):
        end = starts[index + 1]
        state = _SEED ^ (end - starts[index])
        for at in range(starts[index], end, 4):
            word = np.int64(0)
            for byte in range(min(4, end - at)):
                word |= np.int64(data[at + byte]) << 8 * byte
            if at + 4 <= end:
                word = word * _FACTOR & _WORD
                state = (state * _FACTOR ^ (word ^ word >> 24) * _FACTOR) & _WORD
            else:
                state = (state ^ word) * _FACTOR & _WORD
        state = (state ^ state >> 13) * _FACTOR & _WORD
        hashes[index] = state ^ state >> 15
    return hashes
