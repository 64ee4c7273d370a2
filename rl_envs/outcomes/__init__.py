"""The arrays that an MDP is made of: getting them from arrays or a function, and checking them."""
