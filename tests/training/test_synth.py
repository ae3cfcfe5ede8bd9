import numpy as np

from generaser_core.cli import main
from generaser_core.training.triplets import find_triplets, read_text, read_triplet


def test_synth_writes_a_data_set_whose_pairs_differ_under_the_mask(inputs, tmp_path):
    assert main(["synth", str(tmp_path), "--photos", str(inputs / "photos"), "--count", "1"]) == 0
    (triplet,), broken = find_triplets(tmp_path)
    source, mask, clean = map(np.stack, read_triplet(triplet))
    difference = np.abs(source.astype(int) - clean)
    assert difference[mask].mean() > 5 * difference[~mask].mean()
    assert read_text(triplet).object
    assert not broken
