"""Contacts between cubes of mass 1 and side 2, which touch at their corners."""

import itertools

import numpy as np
import pytest
from spindrift.rigid.contacts import WALL, Contacts, ContactSolver

pytestmark = pytest.mark.usefixtures("device")

MOBILITY = np.diag([1, 1, 1, 1.5, 1.5, 1.5])
CORNERS = np.array([[x, y, -1.0] for x, y in itertools.product((-1, 1), repeat=2)])


def solver_of(under, *, friction=0.5, overlap=0.0):
    """Each cube stands on the one that is `under` it, or on the floor. With None it touches nothing."""
    pairs = np.repeat([(body, other) for body, other in enumerate(under) if other is not None], 4, axis=0)
    arms, ones = np.tile(CORNERS, (len(pairs) // 4, 1)), np.ones(len(pairs))
    normals = np.outer(ones, [0, 0, 1])
    both = np.stack([arms, arms + 2 * normals], axis=1)
    solver = ContactSolver()
    contacts = Contacts(pairs, both, normals, 0 * normals, friction * ones, overlap * ones, 0 * ones)
    solver.begin(contacts, np.tile(MOBILITY, (len(under), 1, 1)))
    return solver


@pytest.mark.parametrize(("speed", "left"), [(0.3, 0.0), (2.0, 1.5)])
def test_friction_takes_no_more_than_its_share_of_the_load(speed, left):
    twists = np.array([[0.6 * speed, 0.8 * speed, -1, 0, 0, 0]])
    twists += solver_of([WALL]).resolve(twists)
    assert twists[0] == pytest.approx([0.6 * left, 0.8 * left, 0, 0, 0, 0], abs=5e-3)


def test_a_contact_does_not_pull():
    twists = np.array([[0, 0, -1.0, 0, 0, 0], [1, 0, 1, 0, 0, 0]])
    assert solver_of([WALL, WALL]).resolve(twists)[1] == pytest.approx(np.zeros(6))


def test_two_bodies_that_meet_keep_their_momentum():
    twists = np.array([[0.2, 0, -3, 0, 0, 0], [0, 0, 1, 0, 0, 0]])
    twists += solver_of([1, None]).resolve(twists)
    assert twists[:, 2] == pytest.approx([-1, -1], abs=5e-3)
    assert twists[:, 0].sum() == pytest.approx(0.2, abs=1e-4)


def test_stacks_stand_in_whatever_order_their_bodies_come_and_a_free_body_falls():
    order = np.random.default_rng(0).permutation(121)
    under = [None] * len(order)
    for stack in order[1:].reshape(-1, 6):
        for body, other in zip(stack, [WALL, *stack], strict=False):
            under[body] = other
    twists = np.tile([0, 0, -1.0, 0, 0, 0], (len(order), 1))
    twists += solver_of(under).resolve(twists)
    assert np.abs(twists[order[1:]]).max() < 0.01
    assert twists[order[0]] == pytest.approx([0, 0, -1, 0, 0, 0])


def test_an_overlap_is_undone_by_degrees():
    speed = solver_of([WALL], overlap=0.1).recovery(np.zeros((1, 6)), dt=0.5)[0, 2]
    assert 0.01 < speed * 0.5 < 0.05
