"""The sea as a sum of waves, which the solver and the renderer share. In world space, metres and seconds.

A wave with the phase θ = k·x − ωt + φ raises the surface by a cos θ, and ω² = g k tanh(kd) in water of depth d (Airy).
Wind waves have the spectrum of Pierson and Moskowitz (1964). A regular wave has Stokes' second harmonic too, which
sharpens its crests; without that it would change its shape on its way through the tank.
"""

from dataclasses import dataclass
from itertools import product
from statistics import NormalDist

import numpy as np

from .sea import Sea

WIND_WAVES = 96
# Over the wavenumber of the strongest.
_LONGEST, _SHORTEST = 0.4, 40.0
# In radians: how far the directions stray, of the strongest waves and at most.
_SPREAD, _WIDEST_SPREAD = 0.35, 0.9
_DRAWS = 200
_GOLDEN = (5**0.5 - 1) / 2
# Over the first harmonic. Any more would put a bump into the trough.
_HIGHEST_HARMONIC = 0.25


@dataclass(frozen=True)
class Waves:
    """The longest first."""

    vectors: np.ndarray
    """k, as n×2."""
    amplitudes: np.ndarray
    frequencies: np.ndarray
    """ω, as one sees it who does not drift with the current."""
    speeds: np.ndarray
    """Of the water under a crest, at the mean level."""
    phases: np.ndarray

    @classmethod
    def of(cls, sea: Sea, gravity: float, seed: int) -> "Waves":
        """They do not depend on the grid, so a preview has the waves of the final bake."""
        make = _regular if sea.spectrum == "regular" else _wind
        parts = make(sea, gravity, np.random.RandomState(seed))
        numbers, angles, amplitudes, frequencies, speeds, phases = (
            np.asarray(part)[: len(part) * bool(sea.wave_height)] for part in parts
        )
        angles = angles + np.radians(sea.direction)
        vectors = numbers[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        return cls(vectors, amplitudes, frequencies + vectors @ sea.current[:2], speeds, phases)

    def __len__(self) -> int:
        return len(self.amplitudes)

    def __getitem__(self, chosen: slice) -> "Waves":
        return Waves(*(part[chosen] for part in vars(self).values()))

    @property
    def numbers(self) -> np.ndarray:
        return np.linalg.norm(self.vectors, axis=1)

    def phases_at(self, place: np.ndarray, time: float) -> np.ndarray:
        return (self.vectors @ place[:2] - self.frequencies * time + self.phases) % (2 * np.pi)


def frequency_of(numbers: np.ndarray, depth: float, gravity: float) -> np.ndarray:
    return np.sqrt(gravity * numbers * np.tanh(numbers * depth))


def highest_wave(sea: Sea) -> float:
    """Past this `wave_height` waves break in the open (Miche 1944). Some wind waves are far above their mean."""
    highest = 0.142 * sea.wave_length * np.tanh(2 * np.pi * sea.depth / sea.wave_length)
    return float(highest if sea.spectrum == "regular" else 0.75 * highest)


def _regular(sea: Sea, gravity: float, _chance: np.random.RandomState) -> tuple[np.ndarray, ...]:
    number, amplitude = 2 * np.pi / sea.wave_length, sea.wave_height / 2
    frequency, tanh = frequency_of(np.array(number), sea.depth, gravity), np.tanh(number * sea.depth)
    harmonic = number * amplitude**2 * (3 - tanh**2) / (4 * tanh**3)
    its_speed = 0.75 * amplitude**2 * frequency * number * (1 - tanh**4) / tanh**4
    share = min(_HIGHEST_HARMONIC * amplitude / max(harmonic, 1e-30), 1.0)
    amplitudes, speeds = [amplitude, share * harmonic], [amplitude * frequency / tanh, share * its_speed]
    order = np.array([1, 2])
    return number * order, 0 * order, np.array(amplitudes), frequency * order, np.array(speeds), 0 * order


def _wind(sea: Sea, gravity: float, chance: np.random.RandomState) -> tuple[np.ndarray, ...]:
    """Each wave has the energy of its band of wavenumbers. The share below k is exp(−1.25 (k_peak / k)²)."""
    edges = np.geomspace(_LONGEST, _SHORTEST, WIND_WAVES + 1)
    ratios, energies = chance.uniform(edges[:-1], edges[1:]), np.diff(np.exp(-1.25 / edges**2))
    amplitudes = sea.wave_height / 4 * np.sqrt(2 * energies / energies.sum())
    evenly = (chance.random() + _GOLDEN * np.arange(WIND_WAVES)) % 1
    strays = np.array([NormalDist().inv_cdf(0.02 + 0.96 * share) for share in evenly])
    angles = strays * np.clip(_SPREAD * np.sqrt(ratios), _SPREAD, _WIDEST_SPREAD)
    numbers = ratios * 2 * np.pi / sea.wave_length
    frequencies = frequency_of(numbers, sea.depth, gravity)
    speeds = amplitudes * frequencies / np.tanh(numbers * sea.depth)
    phases = _typical_phases(chance, ratios, angles, np.sqrt(energies), frequencies)
    return numbers, angles, amplitudes, frequencies, speeds, phases


def _typical_phases(
    chance: np.random.RandomState,
    ratios: np.ndarray,
    angles: np.ndarray,
    amplitudes: np.ndarray,
    frequencies: np.ndarray,
) -> np.ndarray:
    """Waves come in groups, and a lull can outlast a shot. Of many draws, this is the one whose height is nearest to
    the mean round the origin: in each quarter of the space, and over a short shot and a long one."""
    draws, used = chance.uniform(0, 2 * np.pi, (_DRAWS, WIND_WAVES)), ratios < 4
    vectors = 2 * np.pi * ratios[used] * np.array([np.cos(angles[used]), np.sin(angles[used])])
    vectors, swings = (part[..., None] - part[..., None, :] for part in (vectors, frequencies[used]))
    phasors, period = (amplitudes * np.exp(1j * draws))[:, used], 2 * np.pi / frequencies[amplitudes.argmax()]
    errors = []
    for x, y, seconds in product((-0.75, 0.75), (-0.75, 0.75), (3 * period, 10 * period)):
        # The mean of each pair's product, over a square 1.5 lengths wide and over that time.
        means = np.exp(1j * (x * vectors[0] + y * vectors[1] - swings * seconds / 2)) * np.sinc(
            swings * seconds / 2 / np.pi
        )
        means *= np.sinc(0.75 * vectors / np.pi).prod(axis=0)
        variances = np.einsum("di,ij,dj->d", phasors, means, phasors.conj()).real
        errors.append(np.abs(np.log(variances / np.sum(amplitudes[used] ** 2))))
    return draws[np.max(errors, axis=0).argmin()]
