"""Reports: what each holds, and how it is laid out."""
