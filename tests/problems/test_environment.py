"""``Environment``, the adapter for Gymnasium."""

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy import sparse

import tidbd


class CounterEnv(gym.Env):
    """Gives reward 1 on each step, observes the step count, and terminates after ``length``."""

    observation_space = gym.spaces.Discrete(100)
    action_space = gym.spaces.Discrete(1)

    def __init__(self, length=None):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.t, {}

    def step(self, action):
        self.t += 1
        return self.t, 1, self.t == self.length, False, {}


def select_action_zero(observation, rng):
    return 0


def test_time_limit_is_not_termination():
    env = gym.wrappers.TimeLimit(CounterEnv(), 5)
    problem = tidbd.Environment(env, select_action_zero, lambda t: [1])
    learner = tidbd.TD(1, alpha=0.1, lam=0.5, gamma=0.9)
    tidbd.run(learner, problem, 2000)
    assert learner.weights[0] == pytest.approx(10)


def test_termination_ends_return():
    problem = tidbd.Environment(
        CounterEnv(3), select_action_zero, lambda t: tidbd.Sparse([t % 3]), n_features=3
    )
    learner = tidbd.TD(3, alpha=0.5, lam=0.5, gamma=0.5)
    tidbd.run(learner, problem, 300)
    assert_allclose(learner.weights, [1.75, 1.5, 1])


def test_no_transition_spans_reset_with_reused_feature_buffer():
    buffer = np.zeros(1)

    def fill_buffer(t):
        buffer[0] = t
        return buffer

    env = gym.wrappers.TimeLimit(CounterEnv(), 2)
    batch = tidbd.Environment(env, select_action_zero, fill_buffer).sample(4)
    assert batch.phis.ravel().tolist() == [0, 1, 0, 1]
    assert batch.phis_next.ravel().tolist() == [1, 2, 1, 2]
    assert batch.truncated.tolist() == [False, True, False, True]
    assert not batch.terminated.any()


def test_frozen_lake_estimates_match_its_transition_model():
    env = gym.make("FrozenLake-v1", desc=["SF", "HG"], max_episode_steps=3)
    probabilities = np.zeros((4, 4))
    rewards = np.zeros(4)
    for state in (0, 1):
        for action in range(4):
            for probability, next_state, reward, terminated in env.unwrapped.P[state][action]:
                if not terminated:
                    probabilities[state, next_state] += probability / 4
                rewards[state] += probability / 4 * reward
    problem = tidbd.Environment(env, lambda _, rng: rng.integers(4), lambda state: np.eye(4)[state])
    learner = tidbd.TD(4, alpha=0.002, lam=0.5, gamma=0.9)
    tidbd.run(learner, problem, 20_000)
    expected = np.linalg.solve(np.eye(4) - 0.9 * probabilities, rewards)
    assert_allclose(learner.weights, expected, atol=0.03)


def test_mountain_car_is_seeded_in_run_and_sweep():
    env = gym.make("MountainCar-v0")
    coder = tidbd.TileCoder(env.observation_space.low, env.observation_space.high)
    problem = tidbd.Environment(env, lambda x, rng: 2 * (x[1] >= 0), coder, gamma=1.0)
    grid = {"alpha": 0.02, "lam": 0.9}
    errors = [
        tidbd.run(tidbd.TD(coder.n_features, gamma=1.0, **grid), problem, 600, seed).error
        for seed in (0, 1)
    ]
    assert errors[0] != errors[1]
    results = tidbd.sweep({tidbd.TD: grid}, problem, 600, seeds=2, progress=False)
    assert_allclose(results.best().errors, errors)


@pytest.mark.parametrize(
    ("create_env", "features", "message"),
    [
        (lambda: "CartPole-v1", np.array, "one environment"),
        (lambda: gym.make_vec("CartPole-v1", 2), np.array, "one environment"),
        (CounterEnv, lambda t: tidbd.Sparse([t]), "n_features"),
        (CounterEnv, lambda t: t, "return a vector"),
    ],
)
def test_invalid_environment_arguments_raise(create_env, features, message):
    with pytest.raises(TypeError, match=message):
        tidbd.Environment(create_env(), select_action_zero, features)


class RewardEnv(CounterEnv, gym.utils.EzPickle):
    """Its copies are rebuilt from the constructor's arguments, as in MuJoCo and Box2D."""

    def __init__(self, reward=1):
        gym.utils.EzPickle.__init__(self, reward)
        super().__init__()
        self.reward = reward

    def step(self, action):
        observation, _, *other_results = super().step(action)
        return observation, self.reward, *other_results


def assert_sweep_matches_run(problem, **options):
    learners = {tidbd.TD: {"alpha": 0.1, "lam": 0.5}}
    results = tidbd.sweep(learners, problem, 300, seeds=2, progress=False, **options)
    expected = [
        tidbd.run(tidbd.TD(problem.n_features, alpha=0.1, lam=0.5, gamma=0.9), problem, 300, seed)
        for seed in (0, 1)
    ]
    assert results.best().errors.tolist() == [history.error for history in expected]


@pytest.mark.parametrize("workers", [1, 2])
def test_sweep_uses_attribute_changed_after_construction(workers):
    env = RewardEnv()
    env.reward = 10
    problem = tidbd.Environment(env, select_action_zero, lambda t: [1], gamma=0.9)
    assert_sweep_matches_run(problem, workers=workers)


def test_sweep_steps_environment_that_features_refer_to():
    env = CounterEnv()
    problem = tidbd.Environment(env, select_action_zero, lambda _: [env.t % 2], gamma=0.9)
    assert_sweep_matches_run(problem, workers=1)


@pytest.mark.parametrize("is_unwrapped", [False, True])
def test_policy_that_samples_action_space_is_seeded(is_unwrapped):
    env = gym.make("CartPole-v1")
    action_space = (env.unwrapped if is_unwrapped else env).action_space
    problem = tidbd.Environment(env, lambda *_: action_space.sample(), np.array, gamma=0.9)
    assert_equal(problem.sample(100, seed=1), problem.sample(100, seed=1))
    assert (problem.sample(100, seed=1).phis != problem.sample(100, seed=2).phis).any()
    assert_sweep_matches_run(problem)


def test_reset_seed_is_valid_for_random_state():
    class RandomStateEnv(CounterEnv):
        def reset(self, *, seed=None, options=None):
            self.t = np.random.RandomState(seed).randint(10**6)
            return self.t, {}

    problem = tidbd.Environment(RandomStateEnv(), select_action_zero, lambda t: [t])
    assert len({problem.sample(1, seed).phis.item() for seed in (0, 1, 2**63)}) == 3


def test_step_with_four_results_raises():
    class LegacyEnv(CounterEnv):
        def step(self, action):
            self.t += 1
            return self.t, 1, self.t == 5, {"TimeLimit.truncated": self.t == 5}

    problem = tidbd.Environment(LegacyEnv(), select_action_zero, lambda t: [1])
    with pytest.raises(TypeError, match="env.step returned 4 values.*time limit"):
        problem.sample(10)


def test_reset_without_info_raises():
    class LegacyEnv(CounterEnv):
        def reset(self, *, seed=None, options=None):
            return np.zeros(2)

    with pytest.raises(TypeError, match="env.reset returned.*expected observation and info"):
        tidbd.Environment(LegacyEnv(), select_action_zero, np.array)


@pytest.mark.parametrize("reward", [np.array([2.0]), np.array([[2]]), [2], np.float32(2)], ids=repr)
def test_reward_with_one_element_is_accepted(reward):
    problem = tidbd.Environment(RewardEnv(reward), select_action_zero, lambda t: [1])
    assert problem.sample(3).rewards.tolist() == [2, 2, 2]


def test_reward_with_two_elements_raises():
    problem = tidbd.Environment(RewardEnv(np.ones(2)), select_action_zero, lambda t: [1])
    with pytest.raises(ValueError, match=r"reward must be one number, got shape \(2,\)"):
        problem.sample(3)


@pytest.mark.parametrize("row_class", [sparse.csr_matrix, sparse.csr_array, sparse.coo_array])
def test_scipy_row_is_accepted_as_features(row_class):
    problem = tidbd.Environment(
        CounterEnv(3), select_action_zero, lambda t: row_class(np.eye(4)[t])
    )
    learner = tidbd.TD(4, alpha=0.5, lam=0.5, gamma=0.5)
    tidbd.run(learner, problem, 150)
    assert_allclose(learner.weights, [1.75, 1.5, 1, 0])


def test_factory_creates_and_closes_environment_for_each_run():
    created = []
    closed = []

    def create_env():
        env = CounterEnv(3)
        env.close = lambda: closed.append(env)
        created.append(env)
        return env

    problem = tidbd.Environment(create_env, select_action_zero, lambda t: [t], n_features=1)
    for _ in range(2):
        assert problem.sample(4).phis.ravel().tolist() == [0, 1, 2, 0]
    assert len(created) == 2
    assert closed == created
