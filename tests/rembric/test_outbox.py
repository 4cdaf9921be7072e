import pytest
from hypothesis import given
from hypothesis import strategies as st

from rembric_hooks.store import delivery, outbox
from rembric_hooks.store.delivery import HoldError, HoldStreamError, drain
from rembric_hooks.store.outbox import Item, OutboxFullError, backlogs, enqueue, refusals, release

URL = "https://memory.example"


@pytest.fixture
def store(sandbox):
    with sandbox.store() as opened:
        opened.execute("PRAGMA synchronous = OFF")
        yield opened


def item(stream="a", number=0, project="shop", folder=""):
    return Item(URL, stream, "note", {"number": number}, project, folder)


@given(
    st.lists(st.sampled_from("abc"), max_size=20),
    st.lists(st.sampled_from([None, HoldError, HoldStreamError]), max_size=7),
)
def test_each_stream_arrives_whole_and_in_order_whatever_fails(sandbox, store, streams, faults):
    items, sent = [item(stream, number) for number, stream in enumerate(streams)], []
    for each in items:
        enqueue(store, each)

    def send(each):
        if faults and (fault := faults.pop()):
            raise fault("not now")
        sent.append(each)

    while drain(store, sandbox.folders, URL, send) is not None:
        release(store)
    assert sorted(sent, key=lambda each: each.stream) == sorted(items, key=lambda each: each.stream)
    assert store.value("SELECT bytes FROM outbox_size") == 0


def test_failures_are_tried_again_less_and_less_often(sandbox, store):
    def fail(each):
        raise HoldError("down")

    enqueue(store, item())
    for _ in range(10):
        store.execute("UPDATE outbox_holds SET until = 0")
        drain(store, sandbox.folders, URL, fail)
    assert 2 < drain(store, sandbox.folders, URL, pytest.fail) <= delivery.LONGEST_WAIT_SECONDS


@pytest.mark.parametrize("others_are_taken", [True, False])
def test_an_item_that_keeps_failing_is_given_up_only_if_the_server_is_well(sandbox, store, others_are_taken):
    def send(each):
        if each == item() or not others_are_taken:
            raise HoldStreamError("HTTP 500")

    enqueue(store, item())
    enqueue(store, item(number=1))
    for _ in range(2 * delivery.STRIKES):
        enqueue(store, item("b"))
        release(store)
        drain(store, sandbox.folders, URL, send)
    assert len(refusals(store)) == int(others_are_taken)
    assert (backlogs(store)[0].waiting == 0) is others_are_taken


def test_an_item_that_always_fails_is_passed_by_its_own_stream_and_kept(sandbox, store):
    sent, stuck = [], [item(number=1)]

    def send(each):
        if each in stuck:
            raise HoldStreamError("HTTP 500")
        sent.append(each.body["number"])

    for number in range(4):
        enqueue(store, item(number=number))
    for _ in range(2 * delivery.STRIKES):
        release(store)
        drain(store, sandbox.folders, URL, send)
    assert sent == [0, 2, 3]
    stuck.clear()
    release(store)
    assert drain(store, sandbox.folders, URL, send) is None
    assert sent == [0, 2, 3, 1]


def test_an_item_replaced_while_it_is_being_sent_is_not_lost(sandbox, store):
    sent = []

    def send(each):
        sent.append(each.body["number"])
        if len(sent) == 1:
            enqueue(store, item(number=1), replace=True)
            with sandbox.store() as other:
                assert drain(other, sandbox.folders, URL, pytest.fail)

    enqueue(store, item(number=-1))
    enqueue(store, item(), replace=True)
    assert drain(store, sandbox.folders, URL, send) is None
    assert sent == [0, 1]


def test_a_full_outbox_refuses_more_and_keeps_what_it_has(store, monkeypatch):
    monkeypatch.setattr(outbox, "OUTBOX_BYTES", 500)
    enqueue(store, item("a"))
    enqueue(store, item("b"))
    with pytest.raises(OutboxFullError, match="flush"):
        enqueue(store, item("c"))
    enqueue(store, item("b", 1), replace=True)
    assert backlogs(store)[0].waiting == 2


@pytest.mark.parametrize("switch", ["shop", "git.example.com/acme/shop", "~/shop"])
def test_switching_a_project_off_in_the_settings_drops_its_items(sandbox, store, switch):
    folder, sent = sandbox.repository("shop", "git@git.example.com:acme/shop.git"), []
    enqueue(store, item(folder=str(folder)))
    enqueue(store, item("b", project="blog"))
    sandbox.write_settings(f'[projects]\noff = ["{switch}"]\n')
    assert drain(store, sandbox.folders, URL, sent.append) is None
    assert [each.project for each in sent] == ["blog"]
