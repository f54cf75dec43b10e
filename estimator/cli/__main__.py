"""`python -m estimator.cli` is the `p3t` command."""

from estimator.cli import main

if __name__ == "__main__":
    main()
