"""From a problem to its certificate: presolve, the searches and bounds, and postsolve."""
