"""A Problem as unknowns and rows.

Each sample's unknowns are its D freedoms and then its outside forces, in body weights. A row belongs to a
sample and depends at most on its two neighbours, so the equations of a step are banded.
"""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from ...arrays import Floats, Ints
from ...geometry.rotations import FORWARD, LEFT, basis
from ...motion.easing import GRAVITY
from ..model import ROOT_VELOCITIES
from .dynamics import Dynamics
from .frames import Frames, moved
from .problem import Constraint, Contact, Problem
from .quadratic import Pattern
from .rows import MOTION, POSE, PUSH, Rows

_NUDGE = 1e-7
_SHARPNESS = 0.02  # effort per sample for 1 rad/s² too many
_RESTRAINT = 10.0  # effort per sample for a body weight of it
_FACETS = 8  # of the pyramid inside a friction cone


class State(NamedTuple):
    coordinates: Floats  # (N, 7 + H)
    pushes: Floats  # (N, P, 3) in body weights


class Transcription:
    """Evaluates a Problem's rows and their derivatives."""

    def __init__(self, problem: Problem) -> None:
        model, count = problem.model, len(problem.guess)
        self.problem, self.weight, self.samples = problem, model.mass * GRAVITY, np.arange(count)
        self.ways = (
            np.eye(ROOT_VELOCITIES + len(model.hinges)) if problem.freedom is None else problem.freedom
        )
        self.moving = np.flatnonzero(self.ways[ROOT_VELOCITIES:].any(1))
        # A motion that is at rest at an end is the same on both sides of it.
        self.before, self.after = np.abs(self.samples - 1), count - 1 - np.abs(count - 2 - self.samples)
        self.rows = Rows(count)
        self._place_pushes()
        self._add_dynamics()
        guess = Frames(model, problem.guess)
        self._measured = [
            self._add_constraint(kind, each, guess) for kind, each in self._constraints() if len(each.samples)
        ]
        self._push_rows: list[tuple[Ints, Floats]] = []
        self._add_pushes()
        self.rows.close()
        self._push_slopes = self.rows.blank(PUSH, 3 * self.slot_count)
        for where, slopes in self._push_rows:
            self._push_slopes[where[0], where[1]] = slopes
        free = self.ways.shape[1]
        own = np.arange(count * (free + 3 * self.slot_count)).reshape(count, -1)
        poses, pushes = own[:, :free], own[:, free:]
        motion = np.hstack([poses[self.before], poses, poses[self.after], pushes])
        self.pattern = Pattern([poses, motion, pushes], own.size)
        self.is_push = np.tile(np.arange(own.shape[1]) >= free, count)

    def start(self) -> State:
        """Return the guess, with its weight shared among the points that touch."""
        pushes = np.zeros((len(self.samples), self.slot_count, 3))
        for samples, slots in self.slots:
            pushes[samples, slots, 2] = 1
        return State(self.problem.guess, pushes / np.maximum(pushes.sum((1, 2), keepdims=True), 1))

    def advanced(self, state: State, change: Floats) -> State:
        poses, pushes = np.split(change.reshape(len(self.samples), -1), [self.ways.shape[1]], axis=1)
        return State(
            moved(state.coordinates, poses @ self.ways.T), state.pushes + pushes.reshape(state.pushes.shape)
        )

    def needed(self, state: State) -> Floats:
        """Return as (N, 6 + H) the force and torque that are missing at the root, and the hinges' torques."""
        here = Frames(self.problem.model, state.coordinates)
        back, on = (self.dynamics.pull(here, here.at(each)) for each in (self.before, self.after))
        return self.dynamics.needed(here, back, on, self.weight * state.pushes)

    def values(self, state: State) -> Floats:
        """Return the (M,) rows."""
        here, values = Frames(self.problem.model, state.coordinates), [*map(self.rows.blank, (POSE, MOTION))]
        back, on = (self.dynamics.pull(here, here.at(each)) for each in (self.before, self.after))
        needed = self.dynamics.needed(here, back, on, self.weight * state.pushes)
        values[MOTION][:, : self._mix.shape[1]] = np.hstack([needed, back.turning + on.turning]) @ self._mix
        for each, samples, where in self._measured:
            found = each.measure(here.at(samples))
            if each.is_rate:
                found = (found - each.measure(here.at(samples - 1))) / self.problem.step
            values[MOTION if each.is_rate else POSE][where[0], where[1]] = found
        values.append(self._push_slopes @ state.pushes.reshape(len(self.samples), -1, 1))
        return np.concatenate([each.ravel() for each in values])

    def slopes(self, state: State) -> Generator[None, None, list[Floats]]:
        """Return the rows' derivatives, as a Pattern takes them. Yields between parts of the work."""
        free, dynamics, every = self.ways.shape[1], self.dynamics, slice(None)
        # The first of these is the state itself. One nudge of all samples at once serves each of them.
        nudges = _NUDGE * np.vstack([np.zeros(len(self.ways)), self.ways.T])[:, None]
        nudged = Frames(self.problem.model, moved(state.coordinates, nudges))
        here, pushes = nudged.at(0), self.weight * state.pushes
        slopes = [self.rows.blank(POSE, free), self.rows.blank(MOTION, 3 * free + 3 * self.slot_count)]

        def derived(found: Floats) -> Floats:
            return np.moveaxis(found[1:] - found[0], 0, -1) / _NUDGE

        for part in range(3):
            yield
            earlier, now, later = (nudged if part == each else here for each in range(3))
            back = dynamics.pull(now, earlier.at((every, self.before) if part == 0 else self.before))
            on = dynamics.pull(now, later.at((every, self.after) if part == 2 else self.after))
            found = np.concatenate([dynamics.needed(now, back, on, pushes), back.turning + on.turning], -1)
            slopes[MOTION][:, : self._mix.shape[1], part * free : (part + 1) * free] = derived(
                found @ self._mix
            )
        by_pushes = self._mix[: len(self.ways)].T @ dynamics.by_pushes(here)
        slopes[MOTION][:, : self._mix.shape[1], 3 * free :] = self.weight * by_pushes
        for each, samples, where in self._measured:
            yield
            found = derived(each.measure(nudged.at((every, samples))))
            if each.is_rate:
                found = np.concatenate([-derived(each.measure(nudged.at((every, samples - 1)))), found], -1)
                slopes[MOTION][where[0], where[1], : 2 * free] = found / self.problem.step
            else:
                slopes[POSE][where[0], where[1]] = found
        return [*slopes, self._push_slopes]

    def _place_pushes(self) -> None:
        problem, count = self.problem, len(self.samples)
        # A push on a point that moves in the next step would do work, and the ground would be a catapult.
        acting = [
            (each.link, each.points, each.first, each.last - (each.last < count - 1))
            for each in problem.contacts
        ]
        acting += [(jet.link, jet.point[None], 0, count - 1) for jet in problem.jets]
        taken, self.slots = np.zeros(count, int), list[tuple[Ints, Ints]]()
        for _, points, first, last in acting:
            samples = self.samples[first : last + 1, None]
            self.slots.append((samples, taken[samples] + np.arange(len(points))))
            taken[samples] += len(points)
        self.slot_count = int(taken.max())
        links, places = np.zeros((count, self.slot_count), int), np.zeros((count, self.slot_count, 3))
        for (link, points, _, _), where in zip(acting, self.slots, strict=True):
            links[where], places[where] = link, points
        self.dynamics = Dynamics(problem.model, problem.step, links, places, taken)

    def _add_dynamics(self) -> None:
        """These rows come first in their group. They are `_mix` of the forces needed and accelerations."""
        problem, hinges, size = self.problem, self.problem.model.hinges, len(self.ways)
        # The share of a step that each sample stands for.
        self.shares = np.ones((len(self.samples), 1))
        self.shares[[0, -1], 0] = 0.5 * problem.starts_at_rest, 0.5 * problem.ends_at_rest
        free, picks = np.where(self.shares > 0, 0, np.inf), np.eye(2 * size - 3)
        root = self.ways[:ROOT_VELOCITIES, self.ways[:ROOT_VELOCITIES].any(0)]
        mix = [picks[:, :ROOT_VELOCITIES] @ root / self.weight]
        self.rows.add(MOTION, "dynamics", "", self.samples, root.shape[1], -free, free)
        # What holds the root to a restricted freedom is to come from the contacts, as far as it can.
        held = null_space(root.T) if root.size else np.eye(ROOT_VELOCITIES)
        mix.append(picks[:, :ROOT_VELOCITIES] @ held / self.weight)
        self.rows.add(MOTION, "", "", self.samples, held.shape[1], weight=_RESTRAINT * self.shares)
        self.strengths = problem.strength * np.array([hinges[each].strength for each in self.moving])
        mix.append(picks[:, ROOT_VELOCITIES + self.moving] / self.strengths)
        for hinge in self.moving:
            self.rows.add(
                MOTION,
                "muscle",
                hinges[hinge].name,
                self.samples,
                1,
                -1 - free,
                1 + free,
                problem.effort * self.shares,
            )
        mix.append(picks[:, size + np.r_[0, 1, 2, 3 + self.moving]])
        sharpest, weights = problem.sharpest + free, problem.smoothness * self.shares
        self.rows.add(
            MOTION, "", "", self.samples, mix[-1].shape[1], -sharpest, sharpest, weights, _SHARPNESS
        )
        self._mix = np.hstack(mix)

    def _constraints(self) -> list[tuple[str, Constraint]]:
        low, high = self.problem.model.limits[:, self.moving]
        limits = Constraint("", self.samples, lambda frames: frames.angles[..., self.moving], low, high)
        return [
            ("limit", limits),
            *(("contact", each) for contact in self.problem.contacts for each in _held(contact)),
            *(("constraint", each) for each in self.problem.constraints),
        ]

    def _add_constraint(self, kind: str, each: Constraint, guess: Frames) -> tuple[Constraint, Ints, Ints]:
        samples = np.array(each.samples, int)
        width, group = each.measure(guess.at(samples)).shape[-1], MOTION if each.is_rate else POSE
        names = [self.problem.model.hinges[hinge].name for hinge in self.moving]
        name = names if kind == "limit" else each.name
        return (
            each,
            samples,
            self.rows.add(group, kind, name, samples, width, each.low, each.high, wish=each.weight),
        )

    def _add_pushes(self) -> None:
        every = np.eye(3 * self.slot_count).reshape(self.slot_count, 3, 3 * self.slot_count)

        def add(
            kind: str, name: str, samples: Ints, slopes: Floats, high: float, weight: Floats | float
        ) -> None:
            slopes = slopes.reshape(len(samples), -1, slopes.shape[-1])
            where = self.rows.add(PUSH, kind, name, samples[:, 0], slopes.shape[1], -np.inf, high, weight)
            self._push_rows.append((where, slopes))

        for index, (samples, slots) in enumerate(self.slots):
            if not slots.size:
                continue
            is_jet = index >= len(self.problem.contacts)
            cost = 1.0 if is_jet else self.problem.gentleness
            add("", "", samples, every[slots], np.inf, cost * self.shares[samples[:, 0]])
            if is_jet:
                continue
            contact = self.problem.contacts[index]
            if contact.friction < np.inf:
                add("friction", contact.name, samples, _facets(contact) @ every[slots], 0, 0)
            if contact.most < np.inf:
                add("impact", contact.name, samples, (contact.normal @ every[slots]).sum(1), contact.most, 0)


def _facets(contact: Contact) -> Floats:
    """Return the outward normals of a pyramid in the friction cone."""
    axes = basis(contact.normal, LEFT if abs(contact.normal[0]) > 0.9 else FORWARD)
    angles = 2 * np.pi * np.arange(_FACETS) / _FACETS
    slope = np.full(_FACETS, -max(contact.friction, 1e-3) * np.cos(np.pi / _FACETS))
    return np.column_stack([slope, np.cos(angles), np.sin(angles)]) @ axes.T


def _held(contact: Contact) -> list[Constraint]:
    def points(frames: Frames) -> Floats:
        return frames.points(contact.link, contact.points)

    def flat(frames: Frames) -> Floats:
        return points(frames).reshape(*frames.coordinates.shape[:-1], -1)

    samples = np.arange(contact.first, contact.last + 1)
    if not contact.anywhere:
        return [Constraint(contact.name, samples, flat, contact.places.ravel(), contact.places.ravel())]
    level = contact.places @ contact.normal
    return [
        Constraint(contact.name, samples[:1], lambda frames: points(frames) @ contact.normal, level, level),
        Constraint(contact.name, samples[1:], flat, 0, 0, is_rate=True),
    ]
