"""The result of ``sweep``: a table of its runs, their curves, and each learner's best setting."""

import math
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from tidbd import validation
from tidbd._typing import FloatArray, IntArray, Settings
from tidbd.metrics import mean_interval

_RESERVED_COLUMNS = frozenset(
    {"learner", "problem", "seed", "role", "error", "diverged", "diverged_at"}
    | {"interval", "edges", "tuning_seeds", "scoring_seeds", "runs"}
)
_RESUME_NOTE = (
    "The finished runs are in this exception's `results`. To continue, repeat the call with "
    "resume=error.results, or in a notebook with resume=sys.last_exc.results."
)


@dataclass(frozen=True, eq=False)
class Outcome:
    """One setting of one learner on one problem, over all seeds."""

    learner: str
    problem: str
    #: All of the learner's settings, its defaults included.
    settings: Settings
    #: The settings that its grid varies, and those of them that it has at an end of the grid.
    varied: tuple[str, ...]
    edges: tuple[str, ...]
    seeds: tuple[int, ...]
    #: Each seed's mean squared error, which is infinite if the run diverged.
    errors: FloatArray = field(repr=False)
    #: The step at which each seed's run diverged, or 0.
    diverged_at: IntArray = field(repr=False)
    #: The last step of each window, and the ``(seeds, windows)`` means, infinite after divergence.
    steps: IntArray = field(repr=False)
    curves: FloatArray = field(repr=False)
    #: A hash of what the runs depend on, by which ``resume`` recognises them.
    fingerprint: str = field(default="", repr=False)

    @property
    def tuning(self) -> slice:
        """The first half of the seeds, which pick the best setting."""
        return slice(0, max(1, len(self.seeds) // 2))

    @property
    def reporting(self) -> slice:
        """The seeds that ``error`` reports, which are the rest, unless there is only one."""
        return slice(len(self.seeds) // 2, None)

    @property
    def diverged(self) -> int:
        """The number of runs that diverged."""
        return int(np.count_nonzero(self.diverged_at))

    @property
    def error(self) -> float:
        """The mean error on the reporting seeds. It is infinite if any seed at all diverged."""
        return math.inf if self.diverged else float(mean_interval(self.errors[self.reporting]).mean)

    @property
    def interval(self) -> float:
        """The half-width of the 95% confidence interval of ``error``."""
        if self.diverged:
            return math.nan
        return float(mean_interval(self.errors[self.reporting]).half_width)

    def __str__(self) -> str:
        name = self.learner
        if self.varied:
            settings = (_format_setting(key, self.settings[key]) for key in self.varied)
            name += f" ({', '.join(settings)})"
        text = f"{name} on {self.problem}: "
        if self.diverged:
            return text + f"{self.diverged} of {len(self.seeds)} runs diverged"
        text += f"{self.error:.3g}"
        if len(self.seeds) > 2:
            text += f" ± {self.interval:.2g}"
        if len(self.seeds) == 1 and self.varied:
            text += "; tuned on the same run"
        if self.edges:
            text += f"; at the edge of the grid in {', '.join(self.edges)}"
        return text


@dataclass(frozen=True, repr=False)
class Sweep:
    """The result of ``sweep``. Print it to see each learner's best setting on each problem."""

    outcomes: tuple[Outcome, ...]
    #: False for the ``results`` of an exception, whose outcomes may lack some of their seeds.
    complete: bool = True

    @property
    def learners(self) -> list[str]:
        """The learners' labels, in the order given."""
        return list(dict.fromkeys(outcome.learner for outcome in self.outcomes))

    @property
    def problems(self) -> list[str]:
        """The problems' labels, in the order given."""
        return list(dict.fromkeys(outcome.problem for outcome in self.outcomes))

    @property
    def table(self) -> list[dict[str, object]]:
        """A row for each run, as ``pandas.DataFrame`` takes it.

        A diverged run's error is infinite and not NaN, so that no mean can skip it.
        """
        setting_names = [name for outcome in self.outcomes for name in outcome.settings]
        empty_settings = dict.fromkeys(setting_names)
        return [
            {
                "learner": outcome.learner,
                "problem": outcome.problem,
                **_rename_reserved(empty_settings | outcome.settings),
                "seed": seed,
                "role": "tune" if index < outcome.reporting.start else "report",
                "error": float(outcome.errors[index]),
                "diverged": bool(outcome.diverged_at[index]),
                "diverged_at": int(outcome.diverged_at[index]) or None,
            }
            for outcome in self.outcomes
            for index, seed in enumerate(outcome.seeds)
        ]

    @property
    def summary(self) -> list[dict[str, object]]:
        """A row for each learner on each problem, as ``pandas.DataFrame`` takes it.

        It has the best setting, its ``error`` and ``interval``, the numbers of ``tuning_seeds`` and
        ``scoring_seeds``, and the grid's numbers of ``runs`` and of ``diverged`` runs. If no
        setting was stable, the error is infinite.
        """
        varied_names = dict.fromkeys(name for outcome in self.outcomes for name in outcome.varied)
        rows: list[dict[str, object]] = []
        for learner, problem in self._get_pairs():
            outcomes = self.select(learner, problem)
            best = self.best(learner, problem)
            diverged_count, run_count = count_diverged_runs(outcomes)
            tuning_count, scoring_count = count_seeds(best or outcomes[0])
            best_settings = best.settings if best else {}
            rows.append(
                {
                    "learner": learner,
                    "problem": problem,
                    **_rename_reserved({name: best_settings.get(name) for name in varied_names}),
                    "error": best.error if best else math.inf,
                    "interval": best.interval if best else math.nan,
                    "edges": ", ".join(best.edges) if best else "",
                    "tuning_seeds": tuning_count,
                    "scoring_seeds": scoring_count,
                    "diverged": diverged_count,
                    "runs": run_count,
                }
            )
        return rows

    def _get_pairs(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys((outcome.learner, outcome.problem) for outcome in self.outcomes))

    def select(
        self, learner: str | type | None = None, problem: str | None = None
    ) -> list[Outcome]:
        """Select one learner's outcomes on one problem.

        Parameters
        ----------
        learner, problem
            Labels, or for the learner its class. Either may be omitted if the sweep has only one.

        Returns
        -------
        list of Outcome
            One for each point of the learner's grid, in order.

        Raises
        ------
        ValueError
            If a label is unknown, or is omitted and ambiguous.
        """
        learner = _resolve_label("learner", learner, self.learners)
        problem = _resolve_label("problem", problem, self.problems)
        return [
            outcome
            for outcome in self.outcomes
            if outcome.learner == learner and outcome.problem == problem
        ]

    def best(self, learner: str | type | None = None, problem: str | None = None) -> Outcome | None:
        """Select the setting with the least tuning error, of those that never diverged.

        Parameters
        ----------
        learner, problem
            As in ``select``, with the same errors.

        Returns
        -------
        Outcome or None
            ``None`` if every setting diverged on some seed.
        """
        stable = [outcome for outcome in self.select(learner, problem) if not outcome.diverged]
        return min(stable, key=_get_tuning_error, default=None)

    def __repr__(self) -> str:
        lines = []
        for learner, problem in self._get_pairs():
            line = str(self.best(learner, problem) or f"{learner} on {problem}: no stable setting")
            diverged_count, run_count = count_diverged_runs(self.select(learner, problem))
            if diverged_count:
                line += f"; {diverged_count} of its grid's {run_count} runs diverged"
            lines.append(line)
        if self.complete:
            lines += describe_seeds(self.outcomes)
        else:
            run_count = count_diverged_runs(self.outcomes)[1]
            lines.append(f"Incomplete: {run_count} runs finished, so seeds may differ by setting.")
        return "\n".join(lines)


@contextmanager
def attach_finished_runs(get_outcomes: Callable[[], Iterable[Outcome]]) -> Iterator[None]:
    """Give any exception from the block the attribute ``results``, a ``Sweep`` of finished runs."""
    try:
        yield
    except BaseException as error:
        inner_results = getattr(error, "results", None)
        outcomes = [*get_outcomes(), *getattr(inner_results, "outcomes", ())]
        largest_outcomes: dict[str, Outcome] = {}
        for outcome in outcomes:
            other = largest_outcomes.setdefault(outcome.fingerprint, outcome)
            if len(outcome.seeds) > len(other.seeds):
                largest_outcomes[outcome.fingerprint] = outcome
        vars(error)["results"] = Sweep(tuple(largest_outcomes.values()), complete=False)
        if outcomes and _RESUME_NOTE not in getattr(error, "__notes__", ()):
            error.add_note(_RESUME_NOTE)
        raise


def count_seeds(outcome: Outcome) -> tuple[int, int]:
    """Return the numbers of seeds that tune and that score ``outcome``."""
    return len(outcome.seeds[outcome.tuning]), len(outcome.seeds[outcome.reporting])


def describe_seeds(outcomes: Iterable[Outcome]) -> list[str]:
    """Return a sentence for each split of the seeds, which names its problems if there are two."""
    problems_by_split: dict[tuple[int, int, int], dict[str, None]] = {}
    for outcome in outcomes:
        split = (len(outcome.seeds), *count_seeds(outcome))
        problems_by_split.setdefault(split, {})[outcome.problem] = None
    lines = []
    for (seed_count, tuning_count, scoring_count), problems in problems_by_split.items():
        scope = f" ({', '.join(problems)})" if len(problems_by_split) > 1 else ""
        if seed_count == 1:
            lines.append(f"Seeds{scope}: 1, which both tuned and scored.")
        else:
            lines.append(f"Seeds{scope}: {tuning_count} tuned, and {scoring_count} scored.")
    return lines


def count_diverged_runs(outcomes: Sequence[Outcome]) -> tuple[int, int]:
    """Return the number of runs in ``outcomes`` that diverged, and the number of all runs."""
    diverged_count = sum(outcome.diverged for outcome in outcomes)
    return diverged_count, sum(len(outcome.seeds) for outcome in outcomes)


def _rename_reserved(settings: Settings) -> Settings:
    """Prefix each setting that has the name of a column, so that neither replaces the other."""
    return {
        f"setting_{name}" if name in _RESERVED_COLUMNS else name: value
        for name, value in settings.items()
    }


def _get_tuning_error(outcome: Outcome) -> float:
    return float(mean_interval(outcome.errors[outcome.tuning]).mean)


def _format_setting(name: str, value: object) -> str:
    if isinstance(value, list):
        return f"{name}={reprlib.repr(value)}"
    return f"{name}={value:.3g}" if type(value) is float else f"{name}={value}"


def _resolve_label(parameter: str, label: str | type | None, labels: list[str]) -> str:
    if label is None and len(labels) == 1:
        return labels[0]
    if isinstance(label, type):
        label = label.__name__
    return validation.check_choice(parameter, label, {name: name for name in labels})
