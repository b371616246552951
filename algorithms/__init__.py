"""Processing algorithms, one to a file. Each reads its parameters, calls core and writes layers."""

COMPARE, STEPS, RESULTS = "Compare scans", "Step by step", "Use the results"

#: For each algorithm's id, which is also its module's name: its title and its group in the toolbox.
CATALOGUE = {
    "compare": ("Compare two scans", COMPARE),
    "parameterize": ("Parameterize a scan", STEPS),
    "fit": ("Fit a surface to a scan", STEPS),
    "difference": ("Difference two surfaces", STEPS),
}
