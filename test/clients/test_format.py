"""A second implementation of format 2, written from docs/format.md, against the golden files."""

import csv
import ctypes
import datetime
import ipaddress
import struct
import unittest
import uuid

xxhash = ctypes.CDLL("libxxhash.so.0")
xxhash.XXH3_64bits_withSeed.restype = ctypes.c_uint64
xxhash.XXH3_64bits_withSeed.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]

(INTEGER, FLOAT, DECIMAL, TEXT, BYTES, BOOLEAN, UUID, TIMESTAMP, FAR_DATE, TIME, TIME_WITH_ZONE,
 INTERVAL, INET, MAC, BITS, MONEY, NULL, ARRAY, ROW, RANGE, MULTIRANGE, JSON_NULL, JSON_ARRAY,
 JSON_OBJECT, TRANSACTION, LSN, TID, TSVECTOR, TSQUERY) = range(29)  # fmt: skip


def h(seed, data):
    return xxhash.XXH3_64bits_withSeed(data, len(data), seed)


def words(seed, *numbers):
    return h(seed, b"".join(struct.pack("<Q", number % 2**64) for number in numbers))


def chain(seed, *parts):
    result = words(seed, 0)
    for part in parts:
        result = words(seed, result, part)
    return result


def integer(number):
    return words(INTEGER, number)


def text(string):
    return h(TEXT, string.encode())


def timestamp(*fields):
    since_2000 = datetime.datetime(*fields) - datetime.datetime(2000, 1, 1)
    return words(TIMESTAMP, since_2000 // datetime.timedelta(microseconds=1))


def inet(address, bits):
    return h(INET, bytes([bits]) + ipaddress.ip_address(address).packed)


def json_object(**members):
    return words(JSON_OBJECT, sum(words(JSON_OBJECT, text(k), v) for k, v in members.items()))


null = words(NULL, 0)
one_to_four = chain(RANGE, 1, integer(1), 0, integer(4))
ID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"

VALUES = {
    "0": integer(0),
    "-1": integer(-1),
    "9223372036854775807": integer(2**63 - 1),
    "9223372036854775808": h(DECIMAL, b"9223372036854775808"),
    "-0.0120": h(DECIMAL, b"-0.012"),
    "1.5::float8": h(FLOAT, struct.pack("<d", 1.5)),
    "1e300::float8": h(FLOAT, struct.pack("<d", 1e300)),
    "'NaN'::float8": words(FLOAT, 0x7FF8000000000000),
    "'-Infinity'::numeric": h(FLOAT, struct.pack("<d", float("-inf"))),
    "''": text(""),
    "'hello'": text("hello"),
    "'Zürich'": text("Zürich"),
    "repeat('x', 200)": text("x" * 200),
    "repeat('xy', 2000)": text("xy" * 2000),
    "decode('00ff', 'hex')": h(BYTES, b"\x00\xff"),
    "true": words(BOOLEAN, 1),
    f"'{ID}'::uuid": h(UUID, uuid.UUID(ID).bytes),
    "date '1999-12-31'": timestamp(1999, 12, 31),
    "date '-infinity'": words(TIMESTAMP, -(2**63)),
    "date '2000-01-01' + 200000000": words(FAR_DATE, 200000000),
    "timestamp '2026-02-03 04:05:06.7'": timestamp(2026, 2, 3, 4, 5, 6, 700000),
    "timestamptz '2026-02-03 04:00+02'": timestamp(2026, 2, 3, 2),
    "time '00:00:01'": words(TIME, 10**6),
    "timetz '00:00:01+02'": words(TIME_WITH_ZONE, 10**6, -7200),
    "interval '1 month -1 second'": words(INTERVAL, 29, 86399 * 10**6),
    "inet '192.0.2.1/24'": inet("192.0.2.1", 24),
    "inet '2001:db8::1'": inet("2001:db8::1", 128),
    "macaddr '08:00:2b:01:02:03'": h(MAC, bytes.fromhex("08002bfffe010203")),
    "B'101'": words(BITS, 3, h(BITS, b"\xa0")),
    "0::money": words(MONEY, 0),
    "'{}'::int[]": chain(ARRAY, 0),
    "'[-1:0]={7,NULL}'::int[]": chain(ARRAY, 1, 2, -1, integer(7), null),
    "ARRAY[['a'], ['b']]": chain(ARRAY, 2, 2, 1, 1, 1, text("a"), text("b")),
    "ROW(1, NULL::int)": chain(ROW, integer(1), null),
    "ROW('a', ROW(2))": chain(ROW, text("a"), chain(ROW, integer(2))),
    "int4range(1, 4)": one_to_four,
    "numrange(NULL, 2, '(]')": chain(RANGE, 0, null, 1, integer(2)),
    "int4range(1, 1)": chain(RANGE),
    "int4multirange(int4range(1, 4))": chain(MULTIRANGE, one_to_four),
    "'[null, false, 1.0]'::jsonb": chain(
        JSON_ARRAY, words(JSON_NULL, 0), words(BOOLEAN, 0), integer(1)
    ),
    "jsonb_build_object('b', 'x', 'aa', '{}'::jsonb)": json_object(b=text("x"), aa=json_object()),
    "1e-9": h(DECIMAL, b"0.000000001"),
    "-10000.00010": h(DECIMAL, b"-10000.0001"),
    "1e300": h(DECIMAL, b"1" + b"0" * 300),
    "'r'::\"char\"": text("r"),
    "'pg_class'::regclass": integer(1259),
    "'7'::xid": words(TRANSACTION, 7),
    "'18446744073709551615'::xid8": words(TRANSACTION, -1),
    "'1/2'::pg_lsn": words(LSN, 2**32 + 2),
    "'(70000,3)'::tid": words(TID, 70000, 3),
    "'b a:1,2A'::tsvector": words(
        TSVECTOR, chain(TSVECTOR, text("a"), 1, 3 << 14 | 2) + chain(TSVECTOR, text("b"))
    ),
    "'a <2> !b:*'::tsquery": chain(
        TSQUERY, words(TSQUERY, 4, 2), words(TSQUERY, 1, 0), text("b"), text("a")
    ),
    "ARRAY['Tag'::citext]": chain(ARRAY, 1, 1, 1, text("tag")),
}


def register(hash64, log2m):
    rest = hash64 >> log2m | 1 << (64 - log2m)
    return hash64 % 2**log2m, (rest & -rest).bit_length()


def entries(pairs):
    return b"".join(struct.pack("<I", word) for word in sorted(i << 6 | v for i, v in pairs))


def number_bits(number, count):
    return [number >> i & 1 for i in range(count)]


def side_bits(sides):
    rare = min(sides.count(0), sides.count(1))
    low = next(b for b in range(99) if 52 * rare * 2**b >= 25 * len(sides) - 12 * rare)
    if low == 0:
        return sides
    listed = [i for i, side in enumerate(sides) if side == (sides.count(1) == rare)]
    gaps = [i - before - 1 for before, i in zip([-1, *listed], listed, strict=False)]
    lows = [bit for gap in gaps for bit in number_bits(gap, low)]
    return lows + [bit for gap in gaps for bit in [0] * (gap >> low) + [1]]


def branch_bits(block, values):
    if len(values) == 1:
        return []
    own = [value for value in block if value in values]
    cut = min(
        range(1, len(values)), key=lambda i: abs(2 * sum(map(own.count, values[:i])) - len(own))
    )
    sides = [int(value in values[cut:]) for value in own]
    return branch_bits(own, values[:cut]) + branch_bits(own, values[cut:]) + side_bits(sides)


def compact_body(registers):
    bits = []
    for first in range(0, len(registers), 16384):
        block = registers[first : first + 16384]
        bits += number_bits(max(block), 6)
        for value in range(max(block), max(min(block), 1) - 1, -1):
            length = (block.count(value) + 1).bit_length() - 1
            bits += [0] * length + [1] + number_bits(block.count(value) + 1, length)
        bits += branch_bits(
            block, sorted(set(block), key=lambda value: (-block.count(value), value))
        )
    return bytes(
        sum(bit << i for i, bit in enumerate(bits[at : at + 8])) for at in range(0, len(bits), 8)
    )


def sketch(hashes, log2m, compact=False):
    m = 2**log2m

    def header(encoding, base=0):
        return bytes([0x20 | encoding, 1, log2m, base])

    tokens = {register(hash64, 26) for hash64 in hashes}
    if len(tokens) <= min(7 * m // 64, 32 if compact else m):
        return header(2 if tokens else 1) + entries(tokens)
    registers = [0] * m
    for index, value in (register(hash64, log2m) for hash64 in hashes):
        registers[index] = max(registers[index], value)
    plain = plain_registers(registers, log2m, header)
    shorter = header(5) + compact_body(registers) if compact else plain
    return shorter if len(shorter) < len(plain) else plain


def plain_registers(registers, log2m, header):
    m = len(registers)
    filled = [(index, value) for index, value in enumerate(registers) if value]
    if len(filled) <= 3 * m // 32:
        return header(3) + entries(filled)
    base = max(range(60 - log2m), key=lambda low: sum(low <= r < low + 7 for r in registers))
    offsets = [r - base if base <= r < base + 7 else 7 for r in registers]
    planes = b"".join(
        sum((offset >> plane & 1) << i for i, offset in enumerate(offsets)).to_bytes(
            m // 8, "little"
        )
        for plane in range(3)
    )
    return (
        header(4, base)
        + planes
        + bytes(r for r, o in zip(registers, offsets, strict=True) if o == 7)
    )


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def prefix_list(hashes, hash_id, log2m, bits, mixed):
    highest = dict(sorted(register(hash64, bits) for hash64 in hashes))
    stored = bytes([0x22, hash_id, log2m, bits + 128 * mixed])
    for before, index in zip([-1, *highest], highest, strict=False):
        stored += varint(index - before - 1) + bytes([highest[index]] if index < 2**log2m else [])
    return stored


def bigquery_hash(number):
    """Fingerprint2011 of an integer's eight bytes, with its bits reversed."""

    def times_k(word):
        return word * 0xC6A4A7935BD1E995 % 2**64

    def shifted(word):
        return word ^ word >> 47

    a, b, c = 0xA5B85C5E198ED849, 0x8D58AC26AFE12E47, 0xC47B6E9E3A970ED3
    word = number % 2**64
    murmur = times_k(a ^ b ^ c ^ times_k(8) ^ times_k(shifted(times_k(word))))
    first = (shifted(times_k(shifted(murmur))) + a) % 2**64
    fingerprint = times_k(shifted(times_k(first ^ shifted(times_k(first ^ word)))))
    return int(f"{fingerprint:064b}"[::-1], 2)


def integer_chunks(numbers):
    chunks = {}
    for number in sorted(numbers):
        chunks.setdefault(number >> 16, []).append(number % 2**16)
    stored, before = b"", None
    for chunk, lows in chunks.items():
        step = chunk - before - 1 if before is not None else abs(2 * chunk + (chunk < 0))
        stored += varint(step) + varint(len(lows) - 1)
        if len(lows) > 4096:
            stored += sum(1 << low for low in lows).to_bytes(8192, "little")
        else:
            stored += struct.pack(f"<{len(lows)}H", *lows)
        before = chunk
    return stored


def exact_set(integers=(), uuids=(), texts=()):
    sections = [
        (integers, integer_chunks(integers)),
        (uuids, b"".join(sorted(uuid.UUID(each).bytes for each in uuids))),
        (texts, b"".join(varint(len(each)) + each for each in sorted(map(str.encode, texts)))),
    ]
    return bytes([0x26, 1, 0, 0]) + b"".join(
        struct.pack("<BII", kind, len(members), len(body)) + body
        for kind, (members, body) in enumerate(sections, 1)
        if members
    )


SETS = {
    "SELECT hll_exact_agg(i) FROM unnest('{1, 2, 70000}'::int[]) i": exact_set([1, 2, 70000]),
    "SELECT hll_exact_agg(i) FROM generate_series(-70000, 70000, 9000) i": exact_set(
        range(-70000, 70001, 9000)
    ),
    "SELECT hll_exact_agg(i) FROM generate_series(61439, 69631) i": exact_set(range(61439, 69632)),
    "SELECT hll_exact_agg(i) FROM unnest(ARRAY[1::bigint << 63, ~(1::bigint << 63)]) i": exact_set(
        [-(2**63), 2**63 - 1]
    ),
    "SELECT hll_exact_agg(t) FROM unnest(ARRAY['b', '', 'Zürich', 'ab', repeat('a', 200)]) t": (
        exact_set(texts=["b", "", "Zürich", "ab", "a" * 200])
    ),
    f"SELECT hll_exact_agg('1'::text) || hll_exact_agg('{ID}'::uuid) || hll_exact_agg(1)": (
        exact_set([1], [ID], ["1"])
    ),
}


def golden(name):
    with open(f"test/golden/{name}.tsv", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


class FormatTest(unittest.TestCase):
    def test_values_hash_as_specified(self):
        stored = {row["expression"]: row["sketch"] for row in golden("values")}
        self.assertEqual(stored, {sql: sketch([value], 14).hex() for sql, value in VALUES.items()})

    def test_sketches_are_encoded_as_specified(self):
        rows = [row for row in golden("sketches") if row["name"].startswith("xxh3")]
        self.assertGreaterEqual(len(rows), 4)
        for row in rows:
            stored = bytes.fromhex(row["sketch"])
            hashes = [integer(i) for i in range(1, int(row["items"]) + 1)]
            self.assertEqual(stored, sketch(hashes, stored[2]), row["name"])

    def test_sets_are_encoded_as_specified(self):
        stored = {row["query"]: row["set"] for row in golden("sets")}
        self.assertEqual(stored, {query: each.hex() for query, each in SETS.items()})

    def test_prefix_lists_are_encoded_as_specified(self):
        with open("test/golden/prefixes.csv", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        self.assertGreaterEqual(len(rows), 8)
        for row in rows:
            stored = bytes.fromhex(row["sketch"])
            hashes = map(bigquery_hash, range(int(row["first"]), int(row["last"]) + 1))
            expected = prefix_list(hashes, 5, stored[2], stored[3] % 128, row["mixed"] == "true")
            self.assertEqual(stored, expected, row["name"])

    def test_compact_sketches_are_encoded_as_specified(self):
        rows = golden("compact")
        self.assertGreaterEqual(len(rows), 8)
        for row in rows:
            hashes = [integer(i) for i in range(1, int(row["items"]) + 1)]
            self.assertEqual(row["sketch"], sketch(hashes, int(row["log2m"]), compact=True).hex())
