import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from fastclust.datasets import arabic, load_arabic_digits


def records(count):
    return "".join(f"   \n{i} 1\n{i} 2\n" for i in range(count))


class Archive(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()
        self.wfile.write(self.server.body[: self.server.cut])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """A loopback server in place of the real address, and an empty cache."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(arabic.FILES["train"], records(6600))
        archive.writestr(arabic.FILES["test"], records(2200))
        archive.writestr("documentation.html", "")
    with HTTPServer(("127.0.0.1", 0), Archive) as server:
        server.body, server.status, server.cut, server.requests = packed.getvalue(), 200, None, 0
        monkeypatch.setattr(arabic, "URL", f"http://127.0.0.1:{server.server_port}/digits.zip")
        monkeypatch.setattr(arabic, "SHA256", hashlib.sha256(server.body).hexdigest())
        monkeypatch.setenv("FASTCLUST_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_one_download_serves_both_splits(server, tmp_path, capsys):
    train, test = load_arabic_digits(), load_arabic_digits("test")
    assert server.requests == 1
    assert np.array_equal(train.labels, np.arange(6600) // 660)
    assert np.array_equal(test.labels, np.arange(2200) // 220)
    assert np.array_equal(train.speakers, np.arange(6600) % 660 // 10)
    assert not set(train.speakers) & set(test.speakers)
    assert train.series[7].tolist() == [[7, 1], [7, 2]]
    kept = {path.name for path in (tmp_path / "cache" / "arabic-digits").iterdir()}
    assert kept == set(arabic.FILES.values())
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("fault", "value", "cause"),
    [("body", b"other", "checksum"), ("cut", 100, "failed|checksum"), ("status", 404, "failed")],
)
def test_a_failed_download_leaves_nothing_and_gives_the_remedy(
    server, tmp_path, fault, value, cause
):
    setattr(server, fault, value)
    with pytest.raises(OSError, match=cause) as caught:
        load_arabic_digits()
    assert str(tmp_path / "cache" / "arabic-digits") in str(caught.value)
    assert arabic.FILES["train"] in str(caught.value)
    assert not list(tmp_path.iterdir())


def test_a_named_folder_is_never_downloaded_to(server, tmp_path):
    with pytest.raises(FileNotFoundError, match="Train_Arabic_Digit"):
        load_arabic_digits(directory=tmp_path)
    assert server.requests == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [(records(2100), "2,100 records, not 2,200"), (records(2).replace("1 2", "1 x"), "line 6")],
    ids=["cut short", "damaged line"],
)
def test_a_damaged_file_is_not_mislabelled(tmp_path, text, message):
    (tmp_path / arabic.FILES["test"]).write_text(text)
    with pytest.raises(ValueError, match=message):
        load_arabic_digits("test", directory=tmp_path)


def test_the_real_files(data_dir):
    lengths = load_arabic_digits(directory=data_dir / "arabic-digits").series.lengths
    assert (lengths.sum(), ((lengths >= 20) & (lengths <= 60)).sum()) == (263_256, 6467)
