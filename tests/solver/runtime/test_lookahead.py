"""Going on from a stage that may not have finished."""

import numpy as np
import pytest
from spindrift.linear import iterations
from spindrift.runtime import lookahead
from validation.running import Run, box, tank
from validation.sph import SPH

pytestmark = pytest.mark.usefixtures("device")


def splash(monkeypatch, *, waits):
    """Solves are given one iteration ahead, as a GPU's would be after a calm, and the lists too little room."""
    vain, hope = [], lookahead.hope

    monkeypatch.setattr(lookahead, "hope", lambda is_vain, finish: hope(is_vain, lambda: (vain.append(1), finish())))
    monkeypatch.setattr(lookahead, "is_on", not waits)
    monkeypatch.setattr(iterations, "on_cpu", lambda: True)
    emitter = box([0, 0, 0], [3, 4, 5], velocity=[-2, 0, -3])
    run = Run(tank([8, 4, 8], 8, 3, emitter=[emitter], domain=SPH, output={"age": True}))
    solves = []
    for _ in run.frames:
        run.solver.neighbours._budget = run.solver.neighbours._at_rest = 4
        solves.append(run.simulate()["pressure_iterations"])
    monkeypatch.undo()
    totals = [rows.sum(axis=0) for rows in run.solver.liquid.particles.save().values()]
    return len(vain), solves, np.concatenate(totals)


def test_vain_hopes_give_the_result_of_waiting(monkeypatch):
    vain, solves, totals = splash(monkeypatch, waits=False)
    _, waited_solves, waited_totals = splash(monkeypatch, waits=True)
    assert vain > 4
    assert solves == waited_solves
    assert totals == pytest.approx(waited_totals, rel=1e-3, abs=1e-2)
