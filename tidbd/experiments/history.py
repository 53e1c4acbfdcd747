"""The result of ``run``."""

from dataclasses import dataclass, field

from tidbd._typing import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class History:
    """The result of ``run``. Record k is the learner's exact state after ``steps[k]`` steps.

    The records are evenly spaced from step 0 to the last. More are added at the steps where a
    recorded number has its minimum or maximum over an interval of the run.
    """

    #: The learner and the problem, with their settings, and the seed.
    learner: str
    problem: str
    seed: int
    #: The mean squared error of all the predictions that could be scored, or NaN if none could.
    error: float
    #: The step of each record.
    steps: IntArray = field(repr=False)
    #: Each recorded array by name, with shape ``(records, n_features)``.
    state: dict[str, FloatArray] = field(repr=False)
    #: The learning curve, as the last step of each window and its mean squared error.
    error_steps: IntArray = field(repr=False)
    errors: FloatArray = field(repr=False)
    #: A short name for a legend: the learner's class, and its variant unless that is the default.
    label: str = field(default="", repr=False)

    @property
    def weights(self) -> FloatArray:
        """w at each record, with shape ``(records, n_features)``."""
        return self["w"]

    @property
    def step_sizes(self) -> FloatArray:
        """alpha at each record, with the same shape."""
        return self["alpha"]

    def __getitem__(self, name: str) -> FloatArray:
        if name not in self.state:
            raise KeyError(f"{name!r} was not recorded: name it in run's `record`")
        return self.state[name]
