from otelconv.jobs.slots import Slots


def passed(slots, body):
    return slots.body(slots.fill(body), len(body))


def test_a_body_stays_whole_while_a_piece_of_it_is_held():
    slots = Slots(keep_mapped=False)
    piece = passed(slots, b"the first body")[4:9]
    for number in range(100):
        assert passed(slots, b"%20d" % number) == b"%20d" % number
    assert piece == b"first"


def test_keeping_every_body_does_not_starve_the_worker():
    slots = Slots(keep_mapped=True)
    bodies = [b"%d" % number for number in range(100)]
    assert [passed(slots, body) for body in bodies] == bodies
