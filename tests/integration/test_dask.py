"""``sweep`` on a Dask cluster."""

from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from subprocesses import run_python

DEFINITIONS_CELL = """
import tidbd

class NotebookLearner(tidbd.Learner):
    @staticmethod
    def rule(s, phi, phi_next, delta, gamma, decay):
        s.w += s.alpha * delta * phi

class StatefulProblem(tidbd.Problem):
    n_features = 1
    gamma = 0.5
    lam = 0
    count = 0

    def transitions(self, rng):
        while True:
            self.count += 1
            yield [1], self.count % 7 + rng.normal(), [1]

def run_sweep(**options):
    grids = {NotebookLearner: {"alpha": [0.01, 0.1]}}
    return tidbd.sweep(grids, StatefulProblem(), 300, seeds=4, **options).table
"""
SWEEP_CELL = """
import warnings
from distributed import Client

warnings.filterwarnings("error", ".*runs in this process alone")
with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
    print(run_sweep(executor=client.get_executor()) == run_sweep(workers=1), len(client.nthreads()))
"""


def test_dask_cluster_runs_learner_defined_in_notebook():
    notebook = new_notebook(cells=[new_code_cell(DEFINITIONS_CELL), new_code_cell(SWEEP_CELL)])
    outputs = NotebookClient(notebook, timeout=300).execute().cells[1].outputs
    assert [output.text for output in outputs if output.get("name") == "stdout"] == ["True 2\n"]


# The client and the scheduler are in this process, so one transfer to a worker is counted twice.
MEASURE_TRANSFER = """
import warnings
import numpy as np
from distributed import Client
from distributed.comm.tcp import TCP
import tidbd

write = TCP.write
message_sizes = []

async def write_and_count(*args, **kwargs):
    message_sizes.append(await write(*args, **kwargs))
    return message_sizes[-1]

TCP.write = write_and_count
warnings.filterwarnings("error", ".*runs in this process alone")
phis = np.random.default_rng(0).normal(size=(25_001, 100))
problem = tidbd.Recorded(phis, phis[:-1, 0], gamma=0)
grids = {tidbd.TD: {"alpha": np.geomspace(1e-5, 1e-3, 8), "lam": 0}}
with Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
    results = tidbd.sweep(grids, problem, workers=2, executor=client.get_executor())
assert results.table == tidbd.sweep(grids, problem, workers=1).table
print(sum(message_sizes) / 2 / phis.nbytes)
"""


def test_recording_is_sent_once_for_eight_jobs():
    assert 0.5 < float(run_python(MEASURE_TRANSFER)) < 1.5
