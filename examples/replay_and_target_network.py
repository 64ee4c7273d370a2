"""What replay and a target network buy: online neural Q-learning beside SB3's DQN on CartPole."""

import typer

import rl_agents


def main(seeds: int = 5, steps: int = 50_000, eval_episodes: int | None = None) -> None:
    agents = ["neural-q", "dqn"]
    results = rl_agents.compare(
        agents, "CartPole-v1", seeds, steps, eval_episodes=eval_episodes, progress=True
    )
    print(results)
    # A mean over seeds hides a collapse, so each seed's best greedy return is shown beside its last.
    evaluations = results.curves.dropna(subset="eval_return").groupby(["agent", "seed"])["eval_return"]
    print(evaluations.agg(["max", "last"]))
    results.plot("overview", "cartpole.png")


if __name__ == "__main__":
    typer.run(main)
