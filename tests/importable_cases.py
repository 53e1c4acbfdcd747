"""A learner and a problem that read module constants, and that a worker imports by name."""

import itertools

import tidbd

RATE = 1.0
LATE_REWARD = 1.0


class ScaledLMS(tidbd.Regressor):
    @staticmethod
    def rule(s, phi, phi_next, delta, gamma, decay):
        s.w += RATE * s.alpha * delta * phi


class LateRewardProblem(tidbd.Problem):
    n_features = 1
    gamma = 0

    def transitions(self, rng):
        for t in itertools.count():
            yield [1], LATE_REWARD * (t > 200) + rng.normal(), [1]
