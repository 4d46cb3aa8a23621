import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from backdrop.process.channel import Channel


@pytest.fixture
def ends():
    ours, theirs = Channel.pair()
    with closing(ours), theirs:
        yield ours, theirs


def soon():
    return time.monotonic() + 0.05


def test_messages_larger_than_the_sockets_buffer_arrive_whole_and_in_order(ends):
    ours, theirs = ends
    sent, child = ["é" * 1_000_000, None, {"a": [1]}], Channel(theirs)
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(lambda: [child.receive() for _ in sent])
        for message in sent:
            ours.send(message)
    assert received.result() == sent


def test_half_a_message_times_out_and_is_not_lost(ends):
    ours, theirs = ends
    theirs.sendall(b"\0\0\0\3[1")
    with pytest.raises(TimeoutError):
        ours.receive(soon())
    theirs.sendall(b"]")
    assert ours.receive() == [1]


def test_a_child_that_reads_nothing_cannot_hold_up_the_parent(ends):
    with pytest.raises(TimeoutError):
        ends[0].send("x" * 5_000_000, soon())


def test_a_waiting_message_does_not_put_off_the_deadline(ends):
    ours, theirs = ends
    Channel(theirs).send("one more")
    with pytest.raises(TimeoutError):
        ours.receive(time.monotonic())


@pytest.mark.parametrize("sent", [b"\0\0\0\x65", b"\0\0\0\0", b"\0\0\0\1\xff", b"\0\0\0\2{["])
def test_a_message_that_is_too_long_or_no_json_ends_the_channel(ends, sent):
    ours, theirs = ends
    theirs.sendall(sent)
    with pytest.raises(EOFError):
        ours.receive(time.monotonic() + 60, max_bytes=100)
