"""Each equation against values worked out by hand."""

from collections import Counter

import pytest
import torch
from torch.testing import assert_close

from generaser_core.model.branches import Branch, Conditions, draw_branch
from generaser_core.model.fusion import Fusion
from generaser_core.model.guidance import extrapolate, limit_norm, mc_cfg

VELOCITIES = {
    Branch.TEXT: torch.tensor([[1.0, 1.0]]),
    Branch.MASK: torch.tensor([[6.0, -4.0]]),
    Branch.FULL: torch.tensor([[3.0, 4.0]]),
}


def test_eq_1_extrapolates_from_the_mask_branch_through_the_full_one():
    assert extrapolate(VELOCITIES[Branch.MASK], VELOCITIES[Branch.FULL], 2).tolist() == [[0, 12]]


def test_eq_2_shrinks_each_sample_by_itself_and_never_stretches():
    extrapolated = torch.tensor([[0.0, 12.0], [1.0, 0.0], [0.0, 0.0]])
    limited = limit_norm(extrapolated, torch.tensor([[3.0, 4.0]] * 3))
    assert_close(limited, torch.tensor([[0.0, 5.0], [1.0, 0.0], [0.0, 0.0]]))


def test_eq_3_extrapolates_from_the_text_branch_through_the_limited_result():
    # Eq. 1 gives (0, 12), Eq. 2 gives (0, 5), and (1, 1) + 3 * (-1, 4) is (-2, 13).
    assert_close(mc_cfg(VELOCITIES.get, mask_scale=2, text_scale=3), torch.tensor([[-2.0, 13.0]]))


@pytest.mark.parametrize(
    ("scales", "needed", "expected"),
    [
        ((1, 1), {Branch.FULL}, [3.0, 4.0]),
        ((2, 1), {Branch.FULL, Branch.MASK}, [0.0, 5.0]),
        ((1, 2), {Branch.FULL, Branch.TEXT}, [5.0, 7.0]),
        ((2, 0), {Branch.TEXT}, [1.0, 1.0]),
    ],
)
def test_a_branch_of_zero_weight_is_not_computed(scales, needed, expected):
    only_needed = {branch: VELOCITIES[branch] for branch in needed}
    assert_close(mc_cfg(only_needed.__getitem__, *scales), torch.tensor([expected]))


def test_eq_5_and_6_fuse_the_mask_branch_and_then_the_text_branch():
    fusion = Fusion(2)
    fusion.mask.weight.data = torch.tensor([[0.0, 1.0], [2.0, 0.0]])
    fusion.text.weight.data = torch.tensor([[1.0, 1.0], [0.0, -1.0]])
    # Eq. 5: (3, 4) + f_m(-3, 8) = (11, -2). Eq. 6: (11, -2) + f_txt(10, -3) = (18, 1).
    assert fusion(*VELOCITIES.values()).tolist() == [[18, 1]]


def test_each_branch_sees_what_section_3_1_lists():
    given = Conditions(*torch.tensor([1.0, 2.0, 3.0, 4.0, 5.0]))
    seen = [[float(part) for part in given.seen_by(branch)[:4]] for branch in Branch]
    assert seen == [[1, 0, 0, 4], [1, 2, 3, 5], [1, 2, 3, 4]]


def test_dropout_draws_the_branches_at_the_papers_rates():
    drawn = Counter(draw_branch((i + 0.5) / 100, 0.2, 0.1) for i in range(100))
    assert drawn == {Branch.TEXT: 20, Branch.MASK: 10, Branch.FULL: 70}
