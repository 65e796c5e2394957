"""Sketches and bound parameters through psycopg 3, as text (%t) and as binary (%b)."""

import datetime
import decimal
import ipaddress
import pathlib
import re
import unittest
import uuid

import psycopg
from psycopg.types.json import Jsonb

ID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"

# psycopg picks the narrowest type for each number, and sends a str without any.
PARAMETERS = [
    (1, "1::bigint"),
    (100000, "100000::bigint"),
    (2**40, "1099511627776"),
    (2**70, "1180591620717411303424"),
    (1.5, "1.5::real"),
    (decimal.Decimal("1.50"), "1.5"),
    (True, "true"),
    (b"\x00\xff", r"'\x00ff'::bytea"),
    (uuid.UUID(ID), f"'{ID}'::uuid"),
    (datetime.date(2026, 1, 2), "date '2026-01-02'"),
    (datetime.datetime(2026, 1, 2, 3, tzinfo=datetime.UTC), "timestamptz '2026-01-02 04:00+01'"),
    (datetime.timedelta(hours=24), "interval '1 day'"),
    (ipaddress.ip_address("192.0.2.1"), "inet '192.0.2.1'"),
    ([1, 2], "ARRAY[1, 2]::bigint[]"),
    (Jsonb({"a": 1}), """jsonb '{"a": 1.0}'"""),
]


class PsycopgTest(unittest.TestCase):
    def setUp(self):
        self.connection = psycopg.connect()
        self.addCleanup(self.connection.close)

    def value(self, sql, *parameters, binary=False):
        return self.connection.execute(sql, parameters, binary=binary).fetchone()[0]

    def test_parameters_hash_as_literals_do(self):
        for style in ["%t", "%b"]:
            for parameter, literal in PARAMETERS:
                with self.subTest(style=style, literal=literal):
                    self.assertTrue(
                        self.value(f"SELECT hll_of({style}) = hll_of({literal})", parameter)
                    )
            self.assertTrue(self.value(f"SELECT hll_of({style}::text) = hll_of('é')", "é"))

    def test_sketches_round_trip(self):
        for builder in ["hll_agg(i)", "hll_add_agg(hll_hash_integer(i))"]:
            for count in [3, 50000]:
                sketch = f"(SELECT {builder} FROM generate_series(1, {count}) i)"
                as_text = self.value(f"SELECT {sketch}")
                as_bytes = self.value(f"SELECT {sketch}", binary=True)
                self.assertEqual(as_text, "\\x" + as_bytes.hex())
                for style, value in [("%t", as_text), ("%t", as_bytes), ("%b", as_bytes)]:
                    self.assertTrue(self.value(f"SELECT {style}::hll = {sketch}", value))

    def test_damage_is_refused(self):
        with self.assertRaises(psycopg.errors.InvalidBinaryRepresentation):
            self.value("SELECT %b::hll", b"\xde\xad\xbe\xef")

    def test_the_manuals_example(self):
        page = pathlib.Path("docs/clients.md").read_text(encoding="utf-8")
        names = {"connection": self.connection}
        exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
        self.assertEqual(names["count"], 2)
