"""How often the intervals hold the truth, and whether the noise floor is where it should be.

python -m benchmarks.intervals
"""

from backdrop.analysis.attribution import attribution
from backdrop.analysis.grid import Grid
from benchmarks.simulation import Design, coverage, firings

STUDIES = 4000
DESIGNS = {
    "like the paper's": (Design(), "scenario"),
    "one attempt": (Design(attempts=1), "scenario"),
    "weak agent": (Design(twin=0.35), "scenario"),
    "uneven": (Design(instances=(1, 1, 2, 3, 6), carried=0.7), "scenario"),
    "one task, one attempt": (Design(attempts=1, instances=(1,)), "scenario"),
    "--cluster task": (Design(), "task"),
}
FIRINGS = {
    "30% in every scenario": {"spread": False},
    "30%, by scenario": {},
    "and a background mode": {"background": 0.15},
    "and a real interaction": {"interaction": 0.3},
}


def main() -> None:
    print(f"Coverage in {STUDIES:,} simulated studies each")
    for name, (design, cluster) in DESIGNS.items():
        for scenarios in (10, 48, 206):
            found = coverage(design, scenarios, STUDIES, cluster)
            shares = "  ".join(f"{figure} {share:.1%}" for figure, share in found.items())
            print(f"{name:22} {scenarios:3} scenarios  {shares}")
    print("Attribution, as the mean of 10 simulated agents on 206 scenarios")
    for name, options in FIRINGS.items():
        rows = [r for n in range(10) for r in firings(206, agent=str(n), seed=n, **options)]
        mean = attribution(Grid(rows, "scenario"))[-1]
        print(
            f"{name:22} interaction {mean.interaction.value:.1%}  "
            f"floor {mean.noise_floor.value:.1%}  "
            f"excess {mean.excess.low:+.1%} to {mean.excess.high:+.1%}"
        )


if __name__ == "__main__":
    main()
