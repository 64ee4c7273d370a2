"""Stable-Baselines3's own DQN, PPO and A2C, set up for the world at hand, and their values."""

import inspect
from copy import deepcopy
from typing import Any, NamedTuple, TypeVar

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.buffers import NStepReplayBuffer, ReplayBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize

import rl_envs
from rl_agents.agents.baseline_settings import FINITE, SETTINGS, Settings, default_reward_scale
from rl_agents.tasks.envs import attribute_of, world_gamma
from rl_envs.building.inspection import finite_world, why_no_model
from rl_envs.mdp import MDP, checked_gamma
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import number, whole_number

MAX_ONE_HOT_INPUTS = 100_000

Algorithm = TypeVar("Algorithm", DQN, PPO, A2C)
World = str | gym.Env | VecEnv

_LEAST_COUNTS = {
    "batch_size": 1,
    "buffer_size": 1,
    "gradient_steps": -1,
    "learning_starts": 0,
    "n_epochs": 1,
    "n_steps": 1,
    "target_update_interval": 1,
    "train_freq": 1,
}
_SHARES = ("exploration_fraction", "exploration_initial_eps", "exploration_final_eps", "gae_lambda", "tau")


def dqn(env: World, seed: int | None = None, **params: Any) -> DQN:
    """SB3's DQN, with settings for each world.

    `params` are its own, and `reward_scale`, a factor on the rewards that the network sees.
    """
    return _build(DQN, env, seed, params)


def ppo(env: World, seed: int | None = None, **params: Any) -> PPO:
    """SB3's PPO, with settings for each world."""
    return _build(PPO, env, seed, params)


def a2c(env: World, seed: int | None = None, **params: Any) -> A2C:
    """SB3's A2C, with settings for each world."""
    return _build(A2C, env, seed, params)


def sb3_q_values(model: BaseAlgorithm, observations: Any) -> NDArray[np.float64] | None:
    """[n, A] for n observations, in the world's units. None if the model has no action values."""
    policy: Any = model.policy
    if hasattr(policy, "q_net"):
        return _outputs(model, policy.q_net, observations)
    if hasattr(policy, "quantile_net"):  # sb3-contrib's QR-DQN
        return _outputs(model, lambda batch: policy.quantile_net(batch).mean(dim=1), observations)
    return None


def sb3_state_values(model: BaseAlgorithm, observations: Any) -> NDArray[np.float64] | None:
    """[n]: max Q, or the critic's estimate, in the world's units. None if the model has neither."""
    if (q_values := sb3_q_values(model, observations)) is not None:
        return q_values.max(axis=1)
    policy: Any = model.policy
    # A recurrent critic values a history, not an observation.
    if not hasattr(policy, "predict_values") or hasattr(policy, "lstm_actor"):
        return None
    return _outputs(model, policy.predict_values, observations)[:, 0]


class ScaledReplayBuffer(ReplayBuffer):
    """Stores rewards multiplied by `reward_scale`, so that only the network ever sees them so.

    DQN's Huber loss is squared only for errors below 1. Past that it finds a median and not a mean,
    and so overlooks rare, large losses. Saved agents name this class and its module, so neither may change.
    """

    def __init__(self, *args: Any, reward_scale: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.reward_scale = reward_scale

    def add(self, obs: Any, next_obs: Any, action: Any, reward: Any, done: Any, infos: Any) -> None:
        super().add(obs, next_obs, action, reward * self.reward_scale, done, infos)


class ScaledNStepReplayBuffer(ScaledReplayBuffer, NStepReplayBuffer):
    """The same, for DQN's `n_steps`."""


class _Facts(NamedTuple):
    name: str
    gamma: float
    mdp: MDP | None


def _build(algorithm: type[Algorithm], world: World, seed: int | None, params: Settings) -> Algorithm:
    params = _checked_params(algorithm, params)
    env = world if isinstance(world, gym.Env | VecEnv) else rl_envs.make(world)
    facts = _facts(env)
    env = _with_usable_spaces(algorithm, env)
    tuned = SETTINGS[algorithm.__name__]
    is_finite = isinstance(env.observation_space, spaces.Discrete | spaces.MultiDiscrete)
    settings = deepcopy(tuned.get(facts.name, tuned.get(FINITE, {}) if is_finite else {}))
    policy = "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"
    policy_kwargs = settings.get("policy_kwargs", {}) | (params.get("policy_kwargs") or {})
    settings = {"policy": policy, "device": "cpu"} | settings | params | {"policy_kwargs": policy_kwargs}
    settings["gamma"] = facts.gamma if params.get("gamma") is None else checked_gamma(params["gamma"])
    if algorithm is DQN:
        _scale_rewards(settings, env, facts.mdp, asked="reward_scale" in params)

    seed = None if seed is None else whole_number("seed", seed, 0, 2**32 - 1)
    try:
        model = algorithm(env=env, seed=seed, **settings)
    except (AssertionError, TypeError) as fault:  # how SB3 refuses a setting
        raise ValueError(f"{algorithm.__name__} cannot be built with these settings: {fault}") from fault
    if not model.verbose and model.tensorboard_log is None:
        model.set_logger(Logger(None, []))  # or else each learn() leaves an empty temporary folder
    return model


def _checked_params(algorithm: type[BaseAlgorithm], params: Settings) -> Settings:
    known = [name for name in inspect.signature(algorithm).parameters if name not in ("env", "seed")]
    known = [name for name in known if not name.startswith("_")] + ["reward_scale"] * (algorithm is DQN)
    checked = dict(params)
    for name, value in params.items():
        if name not in known:
            raise ValueError(unknown_name(f"{algorithm.__name__} option", name, known))
        if name in _LEAST_COUNTS and not isinstance(value, tuple):
            checked[name] = whole_number(name, value, _LEAST_COUNTS[name])
        elif name in _SHARES:
            checked[name] = number(name, value, 0, 1)
        elif name == "learning_rate" and not callable(value):
            checked[name] = number(name, value, 0)
    return checked


def _facts(env: gym.Env | VecEnv) -> _Facts:
    spec, mdp = attribute_of(env, "spec"), attribute_of(env, "mdp")
    if isinstance(env, gym.Env) and why_no_model(env.unwrapped) is None:
        mdp = finite_world(env.unwrapped).mdp
    return _Facts(
        spec.id.rsplit("-v", 1)[0] if spec else "", world_gamma(env), mdp if isinstance(mdp, MDP) else None
    )


def _with_usable_spaces(algorithm: type[BaseAlgorithm], env: gym.Env | VecEnv) -> gym.Env | VecEnv:
    name, space, actions = algorithm.__name__, env.observation_space, env.action_space
    if algorithm is DQN and not isinstance(actions, spaces.Discrete):
        raise ValueError(f"DQN needs Discrete actions, not {actions}. PPO and A2C take others.")
    if isinstance(space, spaces.Tuple):
        parts = [part for part in space if isinstance(part, spaces.Discrete)]
        if isinstance(env, VecEnv) or len(parts) < len(space):
            raise ValueError(
                f"{name} cannot take {space} here. Wrap each env in gymnasium.wrappers.FlattenObservation."
            )
        space = spaces.MultiDiscrete(
            [int(part.n) for part in parts], start=[int(part.start) for part in parts]
        )
        env = gym.wrappers.TransformObservation(env, np.array, space)
    for kind, checked in (("observations", space), ("actions", actions)):
        if np.any(getattr(checked, "start", 0)):
            wrapper = "TransformObservation" if kind == "observations" else "TransformAction"
            raise ValueError(
                f"{name} needs {kind} that are numbered from 0, not {checked}. "
                f"Shift them by the space's start with gymnasium.wrappers.{wrapper}."
            )
    if (
        isinstance(space, spaces.Discrete | spaces.MultiDiscrete)
        and spaces.flatdim(space) > MAX_ONE_HOT_INPUTS
    ):
        raise ValueError(
            f"{name} would need {spaces.flatdim(space):,} inputs, past the limit of {MAX_ONE_HOT_INPUTS:,}."
        )
    return env


def _scale_rewards(settings: Settings, env: gym.Env | VecEnv, mdp: MDP | None, asked: bool) -> None:
    """Turn our `reward_scale` into SB3's replay-buffer settings, which its save and load keep."""
    scale = number("reward_scale", settings.pop("reward_scale", default_reward_scale(mdp)), 1e-300)
    if (
        settings.get("replay_buffer_class")
        or isinstance(env.observation_space, spaces.Dict)
        or (isinstance(env, VecEnv) and unwrap_vec_normalize(env))
    ):
        if asked and scale != 1:
            raise ValueError(
                "reward_scale does not go with replay_buffer_class, Dict spaces or VecNormalize."
            )
    elif scale != 1:
        buffer = (settings.get("replay_buffer_kwargs") or {}) | {"reward_scale": scale}
        settings["replay_buffer_class"] = ScaledReplayBuffer
        if settings.get("n_steps", 1) > 1:
            buffer |= {"n_steps": settings.pop("n_steps"), "gamma": settings["gamma"]}
            settings["replay_buffer_class"] = ScaledNStepReplayBuffer
        settings["replay_buffer_kwargs"] = buffer


def _outputs(model: BaseAlgorithm, network: Any, observations: Any) -> NDArray[np.float64]:
    scale = getattr(getattr(model, "replay_buffer", None), "reward_scale", 1.0)
    if not isinstance(observations, dict):
        observations = np.asarray(observations)
    if normalizer := model.get_vec_normalize_env():
        observations = normalizer.normalize_obs(observations)
        if normalizer.norm_reward:
            scale /= np.sqrt(normalizer.ret_rms.var + normalizer.epsilon)
    was_training = model.policy.training
    model.policy.set_training_mode(False)
    with torch.no_grad():
        tensor = model.policy.obs_to_tensor(observations)[0]
        # In parts, since the one-hot form of all of a world's states takes their number squared.
        parts = [tensor] if isinstance(tensor, dict) else tensor.split(256)
        outputs = torch.cat([network(part) for part in parts])
    model.policy.set_training_mode(was_training)
    return outputs.cpu().numpy().astype(float) / scale
