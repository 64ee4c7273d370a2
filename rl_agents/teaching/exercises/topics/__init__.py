"""The problems of each topic. A function here draws one at random, and says how it is worked."""
