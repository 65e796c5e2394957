-- From 3.2 to 3.3.

\echo Use "ALTER EXTENSION hll UPDATE" to load this file. \quit
