"""QuantEcon, mdpsolver and Storm, each set up to solve `Arrays` to within `TOLERANCE`."""

import multiprocessing
import signal
import time
from collections.abc import Callable
from functools import partial

import mdpsolver
import numpy as np
import stormpy
from quantecon.markov import DiscreteDP, backward_induction
from scipy import sparse

from benchmarks.planning_models import Arrays

TOLERANCE = 1e-6
# Sets a solver up, and gives the job to time. That gives a function that fetches the values.
Method = Callable[[], Callable[[], Callable[[], np.ndarray]]]


def discrete_dp(model: Arrays) -> DiscreteDP:
    return DiscreteDP(model.R, model.P, model.gamma, model.state, model.action)


def quantecon_methods(model: Arrays) -> dict[str, Callable[[DiscreteDP], np.ndarray]]:
    if model.horizon:
        return {"backward induction": lambda dp: backward_induction(dp, model.horizon)[0][0]}

    def run(dp, method, **options):  # its values are within epsilon / 2
        return dp.solve(method, epsilon=2 * TOLERANCE, max_iter=250 if method == "pi" else 10**6, **options).v

    modified = {f"MPI, k = {k}": partial(run, method="mpi", k=k) for k in (20, 5, 80)}
    return modified | {"PI": partial(run, method="pi"), "VI": partial(run, method="vi")}


def quantecon(model: Arrays) -> dict[str, Method]:
    dp = discrete_dp(model)

    def job(method):
        return method(dp).view

    return {name: partial(partial, job, method) for name, method in quantecon_methods(model).items()}


def mdp_solver(model: Arrays, criterion: str = "discounted") -> dict[str, Method]:
    """Under average reward, it gives the policy in place of the values."""
    if model.horizon:
        return {}
    P, firsts = sparse.csr_matrix(model.P), np.flatnonzero(np.diff(model.state)) + 1

    def by_state(by_pair):
        return [by_pair[first:last] for first, last in zip([0, *firsts], [*firsts, None], strict=True)]

    def by_pair(by_outcome):
        return [by_outcome[first:last] for first, last in zip(P.indptr, P.indptr[1:], strict=False)]

    lists = {
        "rewards": by_state(model.R.tolist()),
        "tranMatProbs": by_state(by_pair(P.data.tolist())),
        "tranMatColumns": by_state(by_pair(P.indices.tolist())),
    }

    def prepare(**options):
        solver = mdpsolver.model()
        solver.mdp(discount=model.gamma, **lists)

        def job():
            solver.solve(tolerance=TOLERANCE, criterion=criterion, makeFinalCheck=False, **options)
            if criterion == "average":
                return lambda: model.action[np.append(0, firsts) + solver.getPolicy()]
            return lambda: np.array(solver.getValueVector())

        return job

    return {
        "MPI": partial(prepare),
        "MPI on one thread": partial(prepare, parallel=False),
        "MPI in place": partial(prepare, update="gs", parallel=False),
    }


def storm(model: Arrays) -> dict[str, Method]:
    """The discount becomes a chance of moving to an added final state, and rewards are made positive."""
    if model.horizon:
        return {}
    n, lift = model.P.shape[1], max(0.0, -model.R.min())
    stopping = np.full((len(model.R), 1), 1 - model.gamma)
    P = sparse.bmat([[sparse.csr_matrix(model.P * model.gamma), stopping], [None, [[1.0]]]]).tocsr().tocoo()
    builder = stormpy.datastructures.SparseMatrixBuilder[float](
        force_dimensions=False, has_custom_row_grouping=True
    )
    groups = np.append(model.state, n).searchsorted(np.arange(n + 1))
    builder.add_next_values(P.row.tolist(), P.col.tolist(), P.data.tolist(), groups.tolist())
    labels = stormpy.models.StateLabeling(n + 1)
    for label, state in (("init", 0), ("done", n)):
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    rewards = {"": stormpy.models.SparseRewardModel[float](None, [*(model.R + lift).tolist(), 0.0])}
    parts = stormpy.models.SparseModelComponents[float](builder.build(), labels, rewards)
    mdp, question = stormpy.models.SparseMdp[float](parts), stormpy.parse_property('Rmax=? [F "done"]')

    def job(method):
        settings = stormpy.Environment()
        solver = settings.solver().min_max()
        solver.method, solver.relative_termination_criterion = (
            getattr(stormpy.environments.MinMaxMethod, method),
            False,
        )
        solver.precision = stormpy.Rational(
            TOLERANCE * (1 if method.startswith("OPTIMISTIC") else 1 - model.gamma)
        )
        result = stormpy.model_checking(mdp, question, environment=settings)
        return lambda: np.array(result.get_value_vector())[:n] - lift / (1 - model.gamma)

    methods = {
        "VI": "VALUE_ITERATION",
        "optimistic VI": "OPTIMISTIC_VALUE_ITERATION",
        "PI": "POLICY_ITERATION",
    }
    return {name: partial(partial, job, method) for name, method in methods.items()}


def timed_apart(method: Method, limit: float) -> tuple[float, np.ndarray | None]:
    """Seconds and result, from a child process that ends itself at the `limit`. Some would take hours."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def child():
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        times, began = [], time.perf_counter()
        while len(times) < 5 and time.perf_counter() - began < 0.05:
            job = method()
            signal.setitimer(signal.ITIMER_REAL, limit)
            start = time.perf_counter()
            fetch = job()
            times.append(time.perf_counter() - start)
            signal.setitimer(signal.ITIMER_REAL, 0)
        sender.send((min(times), fetch()))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        if process.exitcode != -signal.SIGALRM:
            raise
        return np.inf, None
    finally:
        process.join()
