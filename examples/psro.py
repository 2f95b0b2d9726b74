"""PSRO: grow a population, each time by a response to the Nash equilibrium of those so far.

python examples/psro.py --rounds 4 --steps 300000
"""

import argparse
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import agents


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--steps", type=int, default=300_000, help="samples for each response")
    parser.add_argument("--deals", type=int, default=1000, help="for the head-to-head table")
    parser.add_argument("--games", type=int, default=4000, help="for the final fool rate")
    arguments = parser.parse_args()

    Path("runs").mkdir(exist_ok=True)
    folder = Path(mkdtemp(prefix="psro-", dir="runs"))
    population: dict[str, Any] = {"random": "random"}
    equilibrium = agents.mixture({"random": 1})
    for number in range(1, arguments.rounds + 1):
        run = agents.train(
            opponents={"equilibrium": equilibrium},
            steps=arguments.steps,
            seed=number,
            evaluations=1,
            evaluation_games=arguments.deals,
            out=folder / f"response-{number}",
        )
        population[f"response {number}"] = run
        result = agents.compare(population, deals=arguments.deals, seed=number)
        weights = result.nash()
        equilibrium = agents.mixture({population[name]: weights[name] for name in population})
        shares = (f"{weight:.0%} {name}" for name, weight in weights.items() if weight)
        print(f"The equilibrium after round {number}: {', '.join(shares)}")

    print(result)
    rate = agents.match(equilibrium, "random", games=arguments.games, seed=0).fool_rate
    print(f"Fool rate against random: {rate:.1%}")


if __name__ == "__main__":
    main()
