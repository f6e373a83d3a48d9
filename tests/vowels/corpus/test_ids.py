import shutil

import pandas as pd

from tests.vowels.corpora import corpus, recording
from vowels.corpus import read_source, token_ids
from vowels.io.output import write_table


def ids(source, **options):
    return read_source(source, **options).tokens["token"].tolist()


def test_ids_survive_options_selections_and_moving(tmp_path):
    folder = corpus(tmp_path / "a")
    every = ids(folder)
    assert len(set(every)) == 12
    assert ids(folder, labels="IY", speaker_from="file") == every[1::3]
    assert ids(folder / "s1") == every[6:]
    assert ids(folder / "s1" / "take1.wav") == every[9:]
    moved = shutil.copytree(folder, tmp_path / "b")
    recording(moved / "s2" / "take0.wav", seed=9)
    assert ids(moved)[:12] == every
    write_table(read_source(folder).tokens.drop(columns="token")[::-2], folder / "part.csv")
    assert ids(folder / "part.csv") == every[::-2]


def test_copies_and_simultaneous_tokens_differ(tmp_path):
    for who in ("a", "b"):
        recording(tmp_path / who / "x.wav", tiers={"Ann - phones": ["a"], "Ben - phones": ["a"]})
    every = ids(tmp_path)
    assert len(set(every)) == 4
    assert ids(tmp_path, tier="Ben - phones") == every[1::2]
    assert len(set(ids(pd.DataFrame({"F1": [500] * 9})))) == 9


def test_an_id_does_not_depend_on_whether_a_copy_gives_tokens(tmp_path):
    recording(tmp_path / "a" / "x.wav", tiers={"Ann - phones": ["a"]})
    recording(tmp_path / "b" / "x.wav", tiers={"Ben - phones": ["s"]})
    assert ids(tmp_path) == ids(tmp_path, labels="a|s")[:1] == ids(tmp_path, tier="Ann - phones")


def test_a_table_of_a_conversations_times_gives_the_ids_of_its_grid(tmp_path):
    recording(tmp_path / "x.wav", tiers={"Ann - phones": ["a", "", "u"], "Ben - phones": ["", "i"] * 3})
    write_table(read_source(tmp_path).tokens[["file", "start", "end"]], tmp_path / "t.csv")
    assert ids(tmp_path / "t.csv") == ids(tmp_path)


def test_ids_never_change(tmp_path):
    """Users' corrections refer to them."""
    (tmp_path / "é.wav").write_bytes(bytes(range(256)) * 9)
    found = token_ids(tmp_path, ["é.wav", "gone.wav"], [0.5, 0.1], [0.75, 0.2], ["Ann", None])
    assert found.tolist() == ["t182c63ac7063049b", "t0680ee351922fe29"]


def test_our_ids_are_kept_and_a_users_are_moved_aside():
    table = pd.DataFrame({"file": "x.wav", "start": [0.1, 0.3, 0.5, 0.7], "end": [0.2, 0.4, 0.6, 0.8]})
    ours = "t0123456789abcdef"
    assert ids(table.assign(token=[ours, None, ours, ours])) == [ours, *ids(table)[1:]]
    assert ids(table.iloc[[0, 0]].assign(token=ours)) == [ours, ours]  # a long table
    tokens = read_source(table.assign(token=range(4))).tokens
    assert (tokens["token"].tolist(), tokens["token_input"].tolist()) == (ids(table), [0, 1, 2, 3])
