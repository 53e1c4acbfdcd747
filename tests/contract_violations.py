"""For each check of the contract, a learner that violates it."""

import contextlib
import threading

import numpy as np

import tidbd
from learner_cases import LoopedTD, NumpyTIDBD
from tidbd import contract


class TerminatesOnTruncation(tidbd.TD):
    def learn(self, phis, rewards, phis_next, terminated=None, truncated=None):
        if terminated is None:
            terminated = truncated
        return super().learn(phis, rewards, phis_next, terminated, truncated)


class NegatedDelta(NumpyTIDBD):
    @staticmethod
    def rule(s, phi, phi_next, delta, gamma, decay):
        NumpyTIDBD.rule(s, phi, phi_next, -delta, gamma, decay)


class NoTrace(tidbd.Learner):
    @staticmethod
    def rule(s, phi, phi_next, delta, gamma, decay):
        s.w += s.alpha * delta * phi


class UnclearedTrace(tidbd.Learner):
    arrays = ("z",)

    @staticmethod
    def rule(s, phi, phi_next, delta, gamma, decay):
        s.z = gamma * s.lam * s.z + phi
        s.w += s.alpha * delta * s.z


class UpdateIgnoresTruncation(tidbd.TD):
    def update(self, phi, reward, phi_next, terminated=False, truncated=False):
        return super().update(phi, reward, phi_next, terminated)


class AssumesRowMajorOrder(tidbd.TD):
    def learn(self, phis, *args, **kwargs):
        if isinstance(phis, np.ndarray):
            phis = phis.ravel(order="K").reshape(phis.shape)
        return super().learn(phis, *args, **kwargs)


class ReplacesNonFiniteRewards(tidbd.TD):
    def learn(self, phis, rewards, *args, **kwargs):
        return super().learn(phis, np.nan_to_num(rewards, neginf=0), *args, **kwargs)


class FlattensRewards(tidbd.TD):
    def learn(self, phis, rewards, *args, **kwargs):
        return super().learn(phis, np.ravel(rewards), *args, **kwargs)


class ClipsLambda(tidbd.TD):
    def __init__(self, n_features, *, lam, **settings):
        super().__init__(n_features, lam=np.clip(lam, 0, 1), **settings)


class OverwritesInput(tidbd.TD):
    def update(self, phi, *args, **kwargs):
        delta = super().update(phi, *args, **kwargs)
        if isinstance(phi, np.ndarray) and phi.flags.owndata:
            phi.fill(0)
        return delta


class SuppressesDivergenceError(tidbd.TD):
    def learn(self, phis, *args, **kwargs):
        try:
            return super().learn(phis, *args, **kwargs)
        except tidbd.DivergenceError:
            return np.full(len(phis), np.nan)


class UpdatesInactiveFeatures(LoopedTD):
    compiled = True
    sparse = True

    @staticmethod
    def rule(s, phi, phi_next, delta, gamma, decay):
        for i in range(len(phi)):
            s.z[i] = decay * s.z[i] + phi[i]
            s.w[i] += s.alpha[i] * delta * s.z[i]
            s.alpha[i] *= 0.9999


class Nondeterministic(NumpyTIDBD):
    @staticmethod
    def rule(s, phi, phi_next, delta, gamma, decay):
        NumpyTIDBD.rule(s, phi, phi_next, delta * np.random.uniform(0.9, 1.1), gamma, decay)


class ClearsTracesOnRejection(tidbd.TD):
    def update(self, phi, reward, phi_next, terminated=False, truncated=False):
        try:
            return super().update(phi, reward, phi_next, terminated, truncated)
        except ValueError:
            self._engine.state.set_values({"z": 0})
            raise


class PredictsFirstRowOnly(tidbd.TD):
    def predict(self, phi):
        return super().predict(phi[0] if isinstance(phi, list) and not np.isscalar(phi[0]) else phi)


class IgnoresInitialWeights(tidbd.TD):
    def __init__(self, n_features, *, weights=0.0, **settings):
        super().__init__(n_features, **settings)


class ReturnsOwnSettings(tidbd.TD):
    @property
    def settings(self):
        return self._settings


class DropsOverlappingCall(tidbd.TD):
    """Ignores a call to ``learn`` while another is in progress, as a non-blocking lock would."""

    def learn(self, phis, *args, **kwargs):
        if threading.current_thread() is not threading.main_thread():
            barrier = vars(self).setdefault("barrier", threading.Barrier(2))
            with contextlib.suppress(threading.BrokenBarrierError):
                if barrier.wait(timeout=5) == 1:
                    return np.zeros(len(phis))
        return super().learn(phis, *args, **kwargs)


class CountsStepsAfterUpdate(tidbd.TD):
    update_count = 0

    @property
    def steps(self):
        return self.update_count or super().steps

    def update(self, *args, **kwargs):
        delta = super().update(*args, **kwargs)
        self.update_count = super().steps
        return delta


VIOLATING_CLASSES = {
    contract.check_bootstraps_on_truncation: TerminatesOnTruncation,
    contract.check_credits_terminal_reward: NoTrace,
    contract.check_episodes_are_independent: UnclearedTrace,
    contract.check_update_matches_learn: UpdateIgnoresTruncation,
    contract.check_accepts_real_dtypes: AssumesRowMajorOrder,
    contract.check_rejects_non_finite_input: ReplacesNonFiniteRewards,
    contract.check_rejects_invalid_shapes: FlattensRewards,
    contract.check_rejects_invalid_settings: ClipsLambda,
    contract.check_no_aliasing: OverwritesInput,
    contract.check_reports_divergence: SuppressesDivergenceError,
    contract.check_sparse_matches_dense: UpdatesInactiveFeatures,
    contract.check_checkpoint_round_trip: Nondeterministic,
    contract.check_rejected_update_has_no_effect: ClearsTracesOnRejection,
    contract.check_predict_accepts_rows: PredictsFirstRowOnly,
    contract.check_starts_from_weights: IgnoresInitialWeights,
    contract.check_settings_are_copied: ReturnsOwnSettings,
    contract.check_threads_lose_no_steps: DropsOverlappingCall,
    contract.check_interrupted_update_is_atomic: CountsStepsAfterUpdate,
}
