"""Processing algorithms, one to a file. Each reads its parameters, calls core and writes layers."""

COMPARE, STEPS, RESULTS, MODELS = "Compare scans", "Step by step", "Use the results", "Ready models"

#: For each algorithm's id, which is also its module's name: its title and its group in the toolbox.
CATALOGUE = {
    "compare": ("Compare two scans", COMPARE),
    "track": ("Track movement in 3D", COMPARE),
    "form": ("Check a scan against an ideal form", COMPARE),
    "stockpiles": ("Measure stockpiles", COMPARE),
    "series": ("Follow a series of scans", COMPARE),
    "demo": ("Make two demo scans", COMPARE),
    "parameterize": ("Parameterize a scan", STEPS),
    "fit": ("Fit a surface to a scan", STEPS),
    "check": ("Check the options of a difference", STEPS),
    "difference": ("Difference two surfaces", STEPS),
    "sample": ("Sample at monitoring points", RESULTS),
    "profile": ("Cut sections", RESULTS),
    "export": ("Export a surface", RESULTS),
    "preview": ("Preview in 3D", RESULTS),
}
