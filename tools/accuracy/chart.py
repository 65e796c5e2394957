"""Draws the simulation's CSV, read from standard input, and prints its extremes.

usage: chart.py CHART CSV_OF_CPC_SIZES
"""

import csv
import sys

from matplotlib.figure import Figure

OURS, ORANGE, GREEN, PURPLE = "#2b6cb0", "#dd6b20", "#38a169", "#805ad5"
ESTIMATORS = [
    ("linear_counting", "Linear Counting", GREEN),
    ("loglog", "LogLog", PURPLE),
    ("classic", "classic HyperLogLog", ORANGE),
    ("improved", "hll", OURS),
]
SIZES = [
    ("redis", "Redis", GREEN),
    ("format 1", "postgresql-hll (14, 5)", ORANGE),
    ("format 2", "hll", OURS),
    ("compact", "hll, compact", "#63b3ed"),
]


def main(path: str, cpc_path: str) -> None:
    rows = list(csv.DictReader(sys.stdin))
    columns = {name: [float(row[name]) for row in rows] for name in rows[0]}
    counts = columns["count"]

    figure = Figure(figsize=(8.5, 8.5), layout="constrained")
    bias, error, size = figure.subplots(3, sharex=True)
    for name, label, color in ESTIMATORS:
        bias.plot(counts, columns[f"{name} bias"], label=label, color=color)
        error.plot(counts, columns[f"{name} rmse"], label=label, color=color)
    bitmap = [max(1.0, count / 8) for count in counts]
    size.plot(counts, bitmap, "--", label="exact bitmap, ids without gaps", color="gray")
    for name, label, color in SIZES:
        size.plot(counts, columns[name], label=label, color=color)
    with open(cpc_path, encoding="utf-8") as file:
        cpc = [(int(count), int(stored)) for count, stored in csv.reader(file)]
    size.plot(
        [x for x, _ in cpc],
        [y for _, y in cpc],
        ":",
        label="DataSketches CPC, lg_k 13",
        color=PURPLE,
    )

    bias.set(title="At log2m 14: 16,384 registers", ylabel="bias, %", ylim=(-1, 3))
    error.set(ylabel="root-mean-square error, %", ylim=(0, 3))
    size.set(ylabel="bytes", yscale="log", ylim=(1, 1e5), xlabel="distinct values")
    size.set(xscale="log", xlim=(1, counts[-1]))
    for axes, corner in [(bias, "upper right"), (error, "upper right"), (size, "lower right")]:
        axes.legend(loc=corner)
        axes.grid(alpha=0.25)
    figure.savefig(path, metadata={"Date": None})

    for name in ["improved", "classic"]:
        worst_bias = max(abs(value) for value in columns[f"{name} bias"])
        worst_error = max(columns[f"{name} rmse"])
        print(f"{name}: bias at most {worst_bias:.3f}%, RMSE at most {worst_error:.3f}%")
    print(f"format 2: at most {max(columns['format 2']):.0f} bytes; the chart is in {path}")


if __name__ == "__main__":
    main(*sys.argv[1:])
