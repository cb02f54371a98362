import pytest

from fastclust.io.corpus import list_audio, list_corpus


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def labels(source, **options):
    return [(r.word, r.speaker) for r in list_corpus(source, **options)]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["no_al_1.wav", "turn_on_bo_2.FLAC"], [("no", "al"), ("turn_on", "bo")]),
        (["clips/no_al_1.wav", "clips/yes_bo_1.mp3"], [("no", "al"), ("yes", "bo")]),
        (["no/1.wav", "yes/a b.ogg"], [("no", None), ("yes", None)]),
        (["no/no_al_1.wav", "yes/Yes_bo_1.wav"], [("no", "al"), ("yes", "bo")]),
        (["one/1_al_1.wav", "two/2_bo_1.wav"], [("one", "al"), ("two", "bo")]),
        (["no/rec_2020_1.wav", "yes/rec_2021_1.wav"], [("no", None), ("yes", None)]),
        (["no/al/1.wav", "yes/bo/1.wav"], [("no", "al"), ("yes", "bo")]),
        (["test/no_al_1.wav", "train/yes_bo_1.wav"], [("no", "al"), ("yes", "bo")]),
        (["test/no/1.wav", "train/yes/1.wav"], [("no", None), ("yes", None)]),
    ],
)
def test_layouts(tmp_path, names, expected):
    strays = [".DS_Store", "notes.txt", "no/._1.wav", "__MACOSX/no/1.wav", ".cache/x_y_1.wav"]
    assert labels(touch(tmp_path, *names, *strays)) == expected


def test_folders_that_repeat_the_speakers_are_not_words(tmp_path):
    touch(tmp_path, "al/no_al_1.wav", "al/yes_al_1.wav", "bo/no_bo_1.wav")
    with pytest.warns(UserWarning, match="folders are speakers"):
        assert labels(tmp_path) == [("no", "al"), ("yes", "al"), ("no", "bo")]


def test_a_recording_without_a_word_is_named(tmp_path):
    with pytest.warns(UserWarning, match=r"loose\.wav"):
        assert len(labels(touch(tmp_path, "no/1.wav", "yes/1.wav", "loose.wav"))) == 2


def test_a_link_loop_is_walked_once(tmp_path):
    (touch(tmp_path, "no/1.wav") / "no" / "loop").symlink_to(tmp_path)
    assert list_audio(tmp_path) == [tmp_path / "no/1.wav"]


@pytest.mark.parametrize(
    "text",
    [
        "path,word,speaker\na/1.wav,NA,01\nb.wav,é,02\n",
        "\ufeffPath; Word; Speaker\r\n\r\na\\1.wav; NA; 01\r\n;;\r\nb.wav;é;02",
        'My words, 2024\n\nspeaker\tnote\tword\tfile\n01\t"x\ty"\tNA\ta/1.wav\n02\t\té\tb.wav\n',
        "a/1.wav,NA,01\nb.wav,é,02\n",
    ],
)
def test_an_index_as_people_save_it(tmp_path, text):
    (tmp_path / "index.csv").write_bytes(text.encode())
    expected = [(tmp_path / "a/1.wav", "NA", "01"), (tmp_path / "b.wav", "é", "02")]
    assert list_corpus(tmp_path / "index.csv") == list_corpus(tmp_path) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "columns path and word"),
        (b"x,y\n1,2\n", "columns path and word"),
        (b"path,word\n", "no recordings"),
        (b"path,word\na.wav,yes\n\nb.wav,\n", "line 4 has no word"),
        (b"path,word\na.wav,\xe9\n", "--encoding"),
    ],
)
def test_a_bad_index_is_named(tmp_path, content, message):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(ValueError, match=rf"list\.csv: .*{message}"):
        list_corpus(tmp_path / "list.csv")


def test_folders_without_labels_say_what_is_needed(tmp_path):
    with pytest.raises(ValueError, match="no audio files"):
        list_corpus(tmp_path)
    with pytest.raises(ValueError, match="a folder per word"):
        list_corpus(touch(tmp_path, "1.wav", "2.wav"))
