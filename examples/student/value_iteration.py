"""Fill in `sweep`, then run:  course-rl check value_iteration.py"""


class MyValueIteration:
    def sweep(self, mdp, values):
        """Return the list of values after one sweep.

        `mdp` has `states`, `gamma`, `actions(state)`, and `outcomes(state, action)`,
        which is a list of (probability, next_state, reward, terminated).
        """
        raise NotImplementedError("Give each state the value of its best action.")
