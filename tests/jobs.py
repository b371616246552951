"""Random small jobs with a known truth, and the promises that the product must keep on every one of them."""

import json
from dataclasses import dataclass

import numpy as np
from agreement import contradictions
from scanned import box, face
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from simulated import SITE, write_las

import splinedeform
from splinedeform import Places, Polygons
from splinedeform.core.summary.verdicts import verdict as terminal_lines


def _flat(one):
    return lambda s, t: one[0] + np.outer(s, one[1]) + np.outer(t, one[2])


def _deck(rng):
    return [_flat(face((0, 0, 0), (rng.uniform(12, 25), 0, 0), (0, rng.uniform(6, 10), rng.choice([0, 3]))))]


def _walled(rng, chosen):
    faces = box((0, 0, 0), rng.uniform((9, 6, 3), (14, 9, 4)), inwards=True)
    return [_flat(faces[k]) for k in chosen]


def _tunnel(rng):
    length, radius = rng.uniform((12, 2), (18, 3))
    return [lambda s, t: np.column_stack([length * s, radius * np.sin(2 * np.pi * t), -radius * np.cos(2 * np.pi * t)])]


#: Each gives surfaces over the unit square, whose open side is that of d/ds cross d/dt.
LAYOUTS = {
    "deck": _deck,
    "yard": lambda rng: _walled(rng, [4, 3, 0, 1][: rng.integers(2, 5)]),
    "hall": lambda rng: _walled(rng, range(6)),
    "tunnel": _tunnel,
}
#: How one surface moves, as a share of the peak.
CHANGES = {
    "still": lambda s, t: 0 * s,
    "bend": lambda s, t: np.sin(np.pi * s),
    "lean": lambda s, t: s,
    "shift": lambda s, t: 1 + 0 * s,
    "bulge": lambda s, t: np.cos(np.pi / 2 * np.minimum(np.hypot(s - 0.45, t - 0.55) / 0.4, 1)) ** 2,
    "most of it": lambda s, t: 1.0 * (s > 0.35),
}


@dataclass(frozen=True)
class Job:
    """`truth` is the change along the `normals` at each point of the earlier scan."""

    name: str
    scans: list
    normals: np.ndarray
    truth: np.ndarray
    noise: float
    verb: str
    align: bool
    origin = SITE

    @property
    def peak(self):
        return np.abs(self.truth).max()

    @property
    def alarm(self):
        return f"{self.peak / 2 or 6 * self.noise}m"

    def truth_at(self, xyz):
        return self.truth[cKDTree(self.origin + self.scans[0]).query(xyz)[1]]

    @property
    def is_rigid(self):
        """Whether one motion of the whole site explains the change about as well as a misfit would allow."""
        effects = np.column_stack([self.normals, np.cross(self.scans[0], self.normals)])
        return np.ptp(self.truth - effects @ np.linalg.lstsq(effects, self.truth, rcond=1e-6)[0]) < 6 * self.noise


def draw(number, points=14_000):
    """Consecutive numbers go through all changes. The later scan is off by a plausible error in every other job."""
    rng, change = np.random.default_rng(number), list(CHANGES)[number % len(CHANGES)]
    layout, noise = rng.choice(list(LAYOUTS)), rng.uniform(0.001, 0.004)
    surfaces, peak = LAYOUTS[layout](rng), rng.choice([-1, 1]) * noise * rng.uniform(10, 40)
    moving, waves, relief = rng.integers(len(surfaces)), rng.normal(0, 1.5, (3, 12)), rng.choice([0, 0.005])

    def sides(surface, s, t):
        return np.cross(surface(s + 1e-6, t) - surface(s, t), surface(s, t + 1e-6) - surface(s, t))

    areas, epochs = [np.linalg.norm(sides(each, np.zeros(1), np.zeros(1))) for each in surfaces], []
    for epoch in (0, 1):
        rows = []
        for k, surface in enumerate(surfaces):
            s, t = rng.uniform(size=(2, round(points * areas[k] / sum(areas))))
            xyz, normal, truth = (
                surface(s, t),
                sides(surface, s, t) / areas[k],
                peak * CHANGES[change](s, t) * (k == moving),
            )
            height = epoch * truth + relief * np.sin(xyz @ waves).sum(axis=1) + 0.8 * noise * rng.standard_t(6, len(s))
            rows.append(np.column_stack([xyz + height[:, None] * normal, normal, truth]))
        epochs.append(np.vstack(rows))
    turn, error = Rotation.from_euler("z", rng.uniform(0, 7)).apply, rng.normal(0, noise / 2, (2, 3)) * rng.integers(2)
    scans = [turn(each[:, :3]) for each in epochs]
    scans[1] += error[0] + np.cross(error[1] / 20, scans[1] - scans[1].mean(axis=0))
    verb, align = [("compare", False), ("compare", True), ("compare", False), ("compare", True), ("track", False)][
        rng.integers(5)
    ]
    name = f"{number}: {layout}, {change}, {verb}{' --align' * align}"
    return Job(name, scans, turn(epochs[0][:, 3:6]), epochs[0][:, 6], noise, verb, align)


def broken_promises(job, folder):
    files = [write_las(folder / f"{k}.las", SITE + each) for k, each in enumerate(job.scans)]
    options = {"align": job.align, "alarm": job.alarm} | client_terms(job)
    result = getattr(splinedeform, job.verb)(*files, folder / "out", **options)
    summary = json.loads(json.dumps(splinedeform.summarize(result), allow_nan=False))
    return broken_by(job, result, summary) + _at_odds(result, folder / "out")


def broken_by(job, result, summary):
    verdict, alarm = summary["verdict"], summary["limit_reached"] == "alarm"
    if not job.peak:
        broken = {"false movement": verdict == "moved", "false alarm": alarm, "false loss": summary["missing"]}
    else:
        broken = {"called unmoved": verdict == "none", "called an offset": verdict == "offset" and not job.is_rigid}
    if job.peak and not (job.is_rigid and job.align):
        broken["alarm missed"] = not alarm
        broken |= _of_the_map(job, result, summary) if job.verb == "compare" else {}
    return [promise for promise, each in broken.items() if each]


def client_terms(job):
    """A warning limit, sections, and three bays with a monitoring point in the middle of each. One is at the peak."""
    rng, xyz = np.random.default_rng(round(1e9 * job.noise)), SITE + job.scans[0]
    middles = xyz[[np.abs(job.truth).argmax(), *rng.integers(len(xyz), size=2)]]
    corners, names = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]), ["Bay 1", "Bay 2", "Bay 3"]
    rings = [[each[:2] + rng.uniform(1, 3) * corners] for each in middles]
    return {
        "warning": f"{rng.uniform(0.2, 0.9) * (job.peak / 2 or 6 * job.noise)}m",
        "areas": Polygons(rings, attributes=[{"name": each} for each in names]),
        "points": Places(names, list(middles[:, None])),
        "every": 4,
    }


def at_odds_with_itself(job, folder, verb):
    """With limits that may lie anywhere near the movement. A series shows it in its second scan or in its third."""
    rng, terms = np.random.default_rng(round(1e9 * job.noise) + 1), client_terms(job)
    again = job.scans[0] + job.normals * rng.normal(0, job.noise / 2, (len(job.truth), 1))
    scans = [job.scans[0], *[job.scans[1], again][:: rng.choice([1, -1])]] if verb == "series" else job.scans
    files = [write_las(folder / f"{2021 + k}-01-01.las", SITE + each) for k, each in enumerate(scans)]
    warning = rng.uniform(0.3, 1.3) * (job.peak or 3 * job.noise)
    terms |= {"warning": f"{warning:.4f}m", "alarm": f"{1.5 * warning:.4f}m", "align": job.align}
    inputs = [files] if verb == "series" else files
    return _at_odds(getattr(splinedeform, verb)(*inputs, folder / "out", **terms), folder / "out")


def _at_odds(result, folder):
    return contradictions(folder, "\n".join(terminal_lines(splinedeform.summarize(result))))


def _of_the_map(job, result, summary):
    value, lod95 = (result.points.attributes[name] for name in ("deformation", "lod95"))
    truth = job.truth_at(result.points.xyz)
    moved, wrong = np.abs(truth) > job.peak / 5, abs(abs(summary["peak_deformation_m"]) - job.peak)
    return {
        "not measured": moved.mean() < 0.6 * np.mean(np.abs(job.truth) > job.peak / 5),
        "bars miss": np.mean((np.abs(value - truth) <= lod95 + job.peak / 20)[moved]) < 0.8,
        "bars useless": np.median(lod95[moved]) > 0.6 * job.peak,
        "wrong peak": not job.is_rigid and wrong > job.peak / 5 + 2 * job.noise,
    }
