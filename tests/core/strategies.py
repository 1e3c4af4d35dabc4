"""What the property tests draw from."""

from google.protobuf.descriptor import FieldDescriptor as Field
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from tests.core.rig import lines
from tests.core.samples import ALL_ENTRIES, WRAPPERS, wrapped
from tests.fuzz.targets import WORDS

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)

# Lengths around the sizes at which protobuf needs another byte for one.
_long_texts = st.builds(str.__mul__, st.sampled_from("x"), st.integers(100, 140) | st.integers(16_360, 16_390))
texts = st.text(max_size=12) | st.text('"\\\n\t\0 =<é€🚀', max_size=20) | _long_texts
int64s = st.integers(-(2**63), 2**63 - 1)
# The prefix keeps clear of the keys that have a meaning.
keys = st.text(max_size=6).map("x_".__add__)
json_values = st.recursive(
    st.none() | st.booleans() | int64s | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=8,
)

_SCALARS = {
    Field.TYPE_STRING: texts,
    Field.TYPE_BYTES: st.binary(max_size=17),
    Field.TYPE_BOOL: st.booleans(),
    Field.TYPE_DOUBLE: st.floats(),
    Field.TYPE_ENUM: st.integers(0, 30),
    Field.TYPE_INT32: st.integers(-(2**31), 2**31 - 1),
    Field.TYPE_INT64: int64s,
    Field.TYPE_UINT32: st.integers(0, 2**32 - 1),
    Field.TYPE_FIXED32: st.integers(0, 2**32 - 1),
    Field.TYPE_FIXED64: st.integers(0, 2**64 - 1),
}


@st.composite
def messages(draw, kind):
    """Any message of an official class, from its descriptor, so that no field is forgotten."""
    message = kind()
    _fill(draw, message, 0)
    return message


def _fill(draw, message, depth):
    for field in message.DESCRIPTOR.fields:
        # Indexes into a string table belong to the profiles signal alone.
        if (field.message_type and depth > 7) or field.name.endswith("_strindex"):
            continue
        # The levels down to a record or span are always there.
        if not (field.is_repeated and depth < 3) and draw(st.booleans()):
            continue
        if field.containing_oneof and message.WhichOneof(field.containing_oneof.name):
            continue
        member = getattr(message, field.name)
        for _ in range(draw(st.integers(1, 2)) if field.is_repeated and depth > 1 else 1):
            if field.message_type:
                inner = member.add() if field.is_repeated else member
                inner.SetInParent()
                _fill(draw, inner, depth + 1)
            elif field.is_repeated:
                member.append(draw(_SCALARS[field.type]))
            else:
                setattr(message, field.name, draw(_SCALARS[field.type]))


@st.composite
def damaged(draw, originals):
    """With a few stretches cut out, repeated or replaced."""
    data = draw(originals)
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        end = start + draw(st.integers(0, 40))
        patch = draw(st.sampled_from([b"", data[start:end] * 2, *WORDS]) | st.binary(max_size=3))
        data = data[:start] + patch + data[draw(st.sampled_from([start, end])) :]
    return data


_entries = st.sampled_from(ALL_ENTRIES)
_any_entries = _entries | st.builds(wrapped, st.sampled_from(list(WRAPPERS)), _entries)
logs = st.lists(_any_entries, min_size=1, max_size=4).map(lambda entries: lines(*entries).encode())
any_logs = logs | damaged(logs)
