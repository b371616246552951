"""The level of confidence of every test and every interval."""

#: The significance level of all tests, and the z-scores of a two-sided and of a one-sided interval at that level.
SIGNIFICANCE, Z95, Z90 = 0.05, 1.96, 1.645
