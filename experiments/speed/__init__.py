"""Speed benchmarks against baselines. `python -m experiments.speed --help` lists the parts."""
