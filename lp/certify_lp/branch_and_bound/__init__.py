"""Branch and bound under capacities or sizes, where the Lagrangian subproblem is a knapsack for each candidate."""
