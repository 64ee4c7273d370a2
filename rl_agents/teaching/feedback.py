"""What to tell a student who made each slip.

The first sentence says what went wrong without giving away the right rule, so a question can offer it as a
choice.
"""

# Slips in code or on paper. Their wrong rules are in `slips`.
FEEDBACK = {
    "bootstraps-past-terminal": "The value of the next state is added after the episode has ended. "
    "There is no future then: the target is the reward alone.",
    "terminal-without-alpha": "A terminal step sets the value to the reward. The reward is only the target "
    "there: the value still moves towards it by α.",
    "skips-terminal-update": "A terminal step makes no update, so its reward is never learned. Update "
    "there too, with the reward alone as the target.",
    "time-limit-as-terminal": "A time limit is treated as the end. The future still counts there: "
    "the target keeps γ times the next state's value.",
    "max-for-next-action": "The target uses the best next action, as Q-learning does. "
    "SARSA uses the action that is really taken next.",
    "next-action-for-max": "The target uses the action that is taken next, as SARSA does. "
    "Q-learning uses the best of the next state's values, whatever it goes on to do.",
    "same-action-again": "The next state is looked up with the action that was just taken. "
    "Q-learning uses the best next action, and SARSA the one that is taken next.",
    "state-for-next-state": "The future is read from the state that was left. Read it from the next state.",
    "missing-gamma": "γ is missing: the next state's value is not discounted.",
    "wrong-gamma": "γ is misapplied. It multiplies the next state's value once, and never the reward.",
    "missing-future": "The next state's value is left out. The target is the reward plus γ times that value.",
    "missing-reward": "The reward is left out. The target is the reward plus γ times the next state's value.",
    "wrong-sign": "A sign is wrong. The error is reward + γ·next value − old value.",
    "alpha-misapplied": "α is misapplied. It multiplies the whole error: new = old + α·(target − old).",
    "max-over-illegal": "The max includes an action that is illegal there. Take it over the legal ones.",
    "max-over-some": "The max leaves out some of the actions. Take it over all the legal ones.",
    "max-from-zero": "The search for the best value starts from 0 or −1, which is wrong when all are lower.",
    "min-for-max": "The worst action's value is used. Take the best one's.",
    "mean-for-max": "The actions' values are averaged or added up. Take the best one's.",
    "argmax-for-max": "The number of the best action is used in place of its value.",
    "missing-feature": "Every weight moves by the same amount. Each moves by α times the error times its "
    "own feature.",
    "next-features": "The weights move along the features of the next state. Use those of the state and "
    "action that are being updated.",
    "error-recomputed": "The error is worked out again after each weight has moved. Work it out once, "
    "from the old weights.",
    "in-place-sweep": "The sweep reads values that it has already changed. That converges too, but "
    "a sweep here reads only the old values.",
    "unweighted-outcomes": "The outcomes are not weighted by their probabilities.",
    "partly-weighted": "The probability multiplies only part of an outcome. It weights both the reward and "
    "the discounted future.",
    "one-outcome": "Only one outcome of each action counts. Add up all of them, weighted by probability.",
    "max-in-evaluation": "Evaluation takes the best action. It must take the policy's action.",
}

# Slips that only the exercises know. A problem makes them itself, where it asks `work.slipped(name)`.
PAPER_FEEDBACK = {
    "stale-values": "The starting values are read where an earlier step has changed them. Each update uses "
    "the newest values.",
    "first-visit-only": "Only the first visit in each episode is counted. Here every visit counts.",
    "constant-step-size": "The step size stays as it was at first. It falls with each update of a value.",
    "replayed-forwards": "The steps are replayed from the first. Begin with the episode's last step.",
    "updates-within-batch": "The weights move between the steps. A batch reads only the old weights.",
    "every-visit": "Every visit is counted. Here only the first visit in each episode counts.",
    "state-for-pair": "The returns of all the state's actions are pooled. Only this action's count.",
    "sum-for-mean": "The numbers are added up but not divided by how many there are.",
    "last-for-mean": "Only the latest number is used. The estimate is the mean of them all.",
    "discounts-from-start": "The discounting starts at the episode's first step. A return is discounted from "
    "the visit itself.",
    "whole-episode-return": "Every visit is given the return of the whole episode. Only the rewards from "
    "the visit onwards count.",
    "divides-by-state": "The count is divided by all the visits to the state. Divide by the times that this "
    "action was taken there.",
    "divides-by-all": "The number of all the steps is used as the divisor. Divide by the times that this "
    "action was taken.",
    "equal-outcomes": "Each outcome that was seen gets the same probability. They go by their counts.",
    "one-backup": "The policy is evaluated by one backup from 0. Its values solve the equations exactly.",
    "greedy-on-reward": "The improvement compares only the rewards of one step. It compares Q, which adds "
    "γ times the next state's value.",
    "greedy-never-explored": "Exploring is taken to leave out the greedy action. A random action may be the "
    "greedy one too.",
    "epsilon-swapped": "ε and 1 − ε have changed places. ε is the probability of exploring.",
    "epsilon-not-shared": "Each action gets the whole of ε. The actions share it equally.",
    "counts-illegal-actions": "ε is shared with actions that are not available. Only the legal ones get any.",
    "count-off-by-one": "The bonus is divided by n. Here it is divided by n + 1.",
    "bonus-not-in-target": "The target takes the max of Q with no bonus. The bonus stands inside the max "
    "too, which is how it travels backwards.",
    "bonus-subtracted": "The bonus is subtracted. It is added, so that what is little known looks better.",
    "temperature-multiplied": "Q is multiplied by the temperature. It is divided by it.",
    "temperature-ignored": "The temperature is left out. Divide each Q by it before taking exp.",
    "no-exponential": "The probabilities are in proportion to Q itself. They are in proportion to exp(Q/τ).",
    "wrong-logarithm": "The logarithm is taken to base 10. ln is the natural logarithm.",
    "no-square-root": "The square root is left out of the bonus.",
    "regret-from-rewards": "The rewards that were paid are used. Expected regret uses the true means.",
    "gaps-not-counted": "Each arm's gap is counted once. It counts each time that the arm is pulled.",
}
