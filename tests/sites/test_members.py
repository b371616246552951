"""Pipes, posts, beams and the faces of thin walls are measured."""

import numpy as np
import pytest
from scanned import GROUND, LONG_WALL, box, compared, face, sampled
from simulated import SITE, frame_of

import splinedeform
from splinedeform.core.registration.rigid import RigidModel
from splinedeform.core.registration.squares import Squares
from splinedeform.core.report.pages import comparison_page
from splinedeform.core.summary.verdicts import verdict


def pipe(start, end, radius, rng, density=1500):
    """Points on a cylinder, their normals, and the share of the way along it."""
    axis = np.subtract(end, start)
    along, turn = rng.uniform(size=(2, round(density * 2 * np.pi * radius * np.linalg.norm(axis))))
    normals = np.column_stack([np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)]) @ np.linalg.svd([axis])[2][1:]
    return SITE + start + np.outer(along, axis) + (radius + rng.normal(0, 0.0015, (len(turn), 1))) * normals, along


def frame_scan(epoch):
    """A post leans by 12 mm at its top, and the pipe that it carries sags by 15 mm."""
    rng = np.random.default_rng(epoch)
    still, (post, up), (beam, along) = (
        pipe(*each, rng)
        for each in (((2, -4, 0), (2, -4, 3), 0.1), ((9, -4, 0), (9, -4, 3), 0.1), ((2, -4, 3.2), (9, -4, 3.2), 0.15))
    )
    post[:, 1] += epoch * 0.012 * up
    beam[:, 2] -= epoch * 0.015 * np.sin(np.pi * along)
    return np.vstack([sampled([GROUND, LONG_WALL], 40_000, epoch), still[0], post, beam])


def radial(shift, cosine, radius):
    """What the shift of a circle does to its radius at an angle to that shift."""
    return shift * cosine - shift**2 * (1 - cosine**2) / (2 * radius)


def test_a_leaning_post_and_a_sagging_pipe_are_measured_within_their_bars():
    result = compared(frame_scan(0), frame_scan(1))
    assert sorted(result.sheets) == ["ground", "pipe", "post 1", "post 2", "wall"]
    points = result.points
    (x, y, z), value, lod95 = (points.xyz - SITE).T, points.attributes["deformation"], points.attributes["lod95"]
    on_pipe, on_post = (
        points.attributes["sheet"] == result.site.number("pipe"),
        (np.hypot(x - 9, y + 4) < 0.12) & (z > 0.1) & (z < 2.9),
    )
    sag = radial(-0.015 * np.sin(np.pi * (x - 2) / 7), (z - 3.2) / 0.15, 0.15)
    lean = radial(0.012 * z / 3, (y + 4) / 0.1, 0.1)
    for own, truth in ((on_pipe, sag), (on_post, lean)):
        assert np.mean(np.abs(value - truth)[own] < lod95[own]) > 0.85
        assert np.median(lod95[own]) < 0.002
    assert sum(each.moved for each in result.sheets.values()) == 2
    assert result.measured_share > 0.95


@pytest.mark.parametrize(("thickness", "count"), [(0.2, 25_000), (0.05, 60_000)])
def test_the_faces_of_a_thin_wall_face_apart_and_are_measured_apart(thickness, count):
    def scan(epoch):
        xyz = sampled([GROUND, *box((0, -4, 0), (12, thickness - 4, 3))[2:4]], count, epoch)
        x, _, z = (xyz - SITE).T
        xyz[:, 1] -= epoch * 0.015 * np.exp(-((x - 6) ** 2 + (z - 2) ** 2) / 2) * (z > 0.02)
        return xyz

    sheets = [each for each in splinedeform.summarize(compared(scan(0), scan(1)))["sheets"] if each["name"] != "ground"]
    peaks = {round(each["normal"][1]): each["peak_deformation_m"] for each in sheets}
    assert peaks == pytest.approx({-1: 0.015, 1: -0.015}, abs=0.002)
    assert [each["area_m2"] for each in sheets] == pytest.approx([36, 36], rel=0.12)


def test_the_back_of_a_thin_wall_that_only_the_later_scan_shows_is_no_movement():
    front, back = box((0, -4, 0), (12, -3.85, 3))[2:4]
    later = np.vstack([sampled([GROUND, front], 5000, 1), sampled([back], 7000, 2)])
    result = compared(sampled([GROUND, front], 12_000), later)
    assert not result.moved
    assert np.isfinite(result.sheets["wall"].deformation).mean() > 0.7


def test_the_web_and_the_flange_of_a_beam_show_its_sag():
    web, flange = box((2, -4.01, 3), (10, -3.99, 3.4))[2:4], face((2, -4.15, 3), (0, 0.3, 0), (8, 0, 0))

    def scan(epoch):
        beam = sampled([*web, flange], 15_000, epoch, noise=0.001)
        beam[:, 2] -= epoch * 0.01 * np.sin(np.pi * (beam[:, 0] - SITE[0] - 2) / 8)
        return np.vstack([sampled([GROUND, LONG_WALL], 25_000, epoch), beam])

    summary = splinedeform.summarize(compared(scan(0), scan(1)))
    level = [each for each in summary["sheets"] if abs(each["normal"][2]) > 0.9 and each["name"] != "ground"]
    assert max(abs(each["peak_deformation_m"]) for each in level) == pytest.approx(0.01, abs=0.0015)
    assert summary["measured_share"] > 0.9


def test_shrubs_hold_no_members():
    rng = np.random.default_rng(0)
    shrubs = SITE + (rng.uniform((1, -7, 1), (11, -1, 1.5), (8, 1, 3)) + rng.normal(0, 0.4, (8, 2000, 3))).reshape(
        -1, 3
    )
    assert list(frame_of(np.vstack([sampled([GROUND], 40_000), shrubs])).sheets) == ["ground"]


def test_the_mixed_pixels_behind_an_edge_are_no_member():
    rng = np.random.default_rng(0)
    curtain = SITE + rng.uniform((6, -7.5, 0.3), (6.002, -0.3, 3), (50, 3))
    assert list(frame_of(np.vstack([sampled([GROUND, LONG_WALL], 40_000), curtain])).sheets) == ["ground", "wall"]


def test_twenty_posts_make_one_line_and_the_result_still_stands_for_its_surface():
    def scan(epoch):
        rng, places = np.random.default_rng(epoch), [(1 + 2.4 * (k % 5), -1 - 2 * (k // 5)) for k in range(20)]
        return np.vstack(
            [sampled([GROUND], 30_000, epoch), *(pipe((*each, 0), (*each, 1.5), 0.06, rng)[0] for each in places)]
        )

    result = compared(scan(0), scan(1))
    page, lines = comparison_page(result), list(verdict(splinedeform.summarize(result)))
    assert "Not listed: 20 posts" in page
    assert page.count("<img") < 13
    assert len(lines) < 12
    assert result.deformation is result.sheets["ground"].deformation


def test_a_surface_whose_only_member_was_not_measured_is_called_by_its_name():
    post, later = pipe((6, -4, 0), (6, -4, 1.2), 0.1, np.random.default_rng(0))[0], sampled([GROUND], 15_000, 1)
    later[:, 2] -= 0.02 * (np.hypot(*(later - SITE - [3, -3, 0]).T[:2]) < 1)
    summary = splinedeform.summarize(compared(np.vstack([sampled([GROUND], 15_000, 0), post]), later))
    assert (summary["frame"], len(summary["sheets"])) == ("site", 1)
    assert "The ground has moved." in " ".join(verdict(summary))


def test_one_post_does_not_fix_a_shift_much_better_than_its_own_misfit():
    def scan(epoch):
        post = pipe((6, -4, 0), (6, -4, 1.2), 0.1, np.random.default_rng(epoch))[0]
        return np.vstack([sampled([GROUND], 15_000, epoch), post])

    sheets, misfit = compared(scan(0), scan(1)).sheets, 0.001
    observations = {name: each.observations for name, each in sheets.items()}
    model = RigidModel.of(
        {name: (each.earlier, each.later) for name, each in sheets.items()},
        {name: each.measured for name, each in observations.items()},
    )
    squares = Squares.of(observations, model.responses)
    shift = np.linalg.eigvalsh(squares.fit(np.ones(len(squares), dtype=bool), misfit, 0.01).covariance[:3, :3])
    assert 0.75 * misfit < np.sqrt(shift[1]) < 2 * misfit


def test_a_narrow_tube_on_its_own_has_a_guessed_side():
    assert frame_of(pipe((0, 0, 0), (8, 0, 0), 0.6, np.random.default_rng(0), 500)[0]).sheet.guessed


def test_a_post_that_was_shoved_by_its_own_thickness_is_followed():
    def scan(epoch):
        post = pipe((6, -4, 0), (6, -4, 3.5), 0.08, np.random.default_rng(epoch))[0] + [0, 0.16 * epoch, 0]
        return np.vstack([sampled([GROUND, LONG_WALL], 25_000, epoch), post])

    result = compared(scan(0), scan(1))
    post = result.sheets["post"]
    normals = post.frame.base.geometry_on_grid(*map(post.frame.grid.centres, (0, 1)))[3]
    known = np.isfinite(post.deformation)
    assert (result.verdict, known.mean() > 0.8) == ("moved", True)
    assert np.mean((np.abs(post.deformation - 0.16 * normals[..., 1]) < post.lod95)[known]) > 0.85
    assert np.nanmedian(post.lod95) < 0.02


def test_the_faces_of_a_wall_that_moved_by_its_thickness_keep_their_order():
    walls = [box((0, y, 0), (12, y + 0.4, 3))[2:4] for y in (-4, -3.6)]
    summary = splinedeform.summarize(compared(*(sampled([GROUND, *x], 40_000, k) for k, x in enumerate(walls))))
    medians = {round(x["normal"][1]): x["median_deformation_m"] for x in summary["sheets"] if x["name"] != "ground"}
    assert medians == pytest.approx({-1: -0.4, 1: 0.4}, abs=0.002)
