"""A small random stream (SplitMix64) whose whole state is one array item."""

from typing import Any

import numpy as np

from ensembla.kernels.arrays import Array, at, float64, int64, uint32
from ensembla.kernels.lanes import convert, lane_numbers, reinterpret
from ensembla.runtime.compile import inlined

GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)


@inlined
def mix_bits(bits: Any) -> Any:
    """Scramble a uint64, or a vector of them."""
    bits = (bits ^ (bits >> at(30))) * _FIRST_MIX
    bits = (bits ^ (bits >> at(27))) * _SECOND_MIX
    return bits ^ (bits >> at(31))


@inlined
def random_bits(stream: Array) -> int:
    """Return 64 random bits. `stream` is one uint64, set to a seed at first."""
    bits = stream[0] + GOLDEN_STEP
    stream[0] = bits
    return mix_bits(bits)


@inlined
def random_below(stream: Array, limit: int) -> int:
    """Return an integer in [0, limit), for a limit under 2**32."""
    return int64(((random_bits(stream) >> at(32)) * at(limit)) >> at(32))


@inlined
def share_of(bits: int) -> float:
    """Turn 64 random bits into a float in [0, 1)."""
    return float64(int64(bits >> at(11))) * 2.0**-53


@inlined
def random_share(stream: Array) -> float:
    """Return a float in [0, 1)."""
    return share_of(random_bits(stream))


@inlined
def random_lanes(stream: Array) -> Any:
    """Return the stream's next eight draws as 16 lanes of uint32."""
    states = (convert(lane_numbers(8), at) + at(1)) * GOLDEN_STEP + stream[0]
    stream[0] += at(8) * GOLDEN_STEP
    return reinterpret(mix_bits(states), uint32)
