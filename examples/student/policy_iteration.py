"""Fill in `evaluate` and `improve`, then run:  course-rl check policy_iteration.py"""


class MyPolicyIteration:
    def evaluate(self, mdp, policy):
        """Return the list of values of `policy`, which is a list with an action for each state.

        `mdp` has `states`, `gamma`, `actions(state)`, and `outcomes(state, action)`,
        which is a list of (probability, next_state, reward, terminated).
        """
        raise NotImplementedError("Sweep with the policy's own actions until the values settle.")

    def improve(self, mdp, values):
        """Return the list of actions that are greedy for `values`."""
        raise NotImplementedError("Give each state its best action, looking one step ahead.")
