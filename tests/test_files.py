import pytest

from backdrop.errors import BadInput
from backdrop.files import decode_text, read_text

WESTERN = ["", "é", "café", "Zoë\n", "€5", "K=£\r\n", "„Gruß“", "«\xa0été\xa0»", 'name = "½°"\n']
OTHER = ["😀", "ok ✅ → done", "日本語", "Привет", "x\x1b[31m", "# coding: cp1252\né"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_even_a_short_text_is_decoded_as_it_was_written(encoding):
    for text in WESTERN if encoding == "cp1252" else WESTERN + OTHER:
        assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "cp1252"])
def test_one_accent_at_the_end_of_a_long_table_is_kept(encoding):
    text = "a,t,twin,1,true\n" * 20_000 + "Zoë"
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_table_of_digits_needs_no_byte_order_mark(encoding):
    text = "agent,task,dollars,seconds\n" + "m,1234567_1,0.012345678,123.456789\n" * 50
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ("Zoë\n".encode() + "Zoë\n".encode("cp1252"), "mixes two encodings"),
        ("Привет\n".encode() + "Zoë\n".encode("cp1252"), "mixes two encodings"),
        ("secret = 1\n".encode("utf-16")[:-1], "cut short"),
    ],
)
def test_a_file_that_is_in_no_one_encoding_is_refused_with_its_cause(tmp_path, raw, cause):
    (tmp_path / "notes").write_bytes(raw)
    with pytest.raises(BadInput, match=f"notes cannot be read as text: .*{cause}"):
        read_text(tmp_path / "notes", 100)
