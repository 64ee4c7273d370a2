"""Training a student's learner in an env that records it, and the tests of what it did."""
