"""The transformers of a fitted scikit-learn pipeline, as plain steps that a proof can hold."""
