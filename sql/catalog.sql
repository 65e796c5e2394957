CREATE VIEW our_functions AS
SELECT p.* FROM pg_proc p JOIN pg_depend d ON (d.classid, d.objid) = (p.tableoid, p.oid)
  JOIN pg_extension e ON e.oid = d.refobjid AND d.deptype = 'e' AND e.extname = 'hll';

-- Citus finds these by name and number of arguments, counting defaults, and needs exactly one match.
SELECT name, arguments, count(oid) AS matches
  FROM (VALUES ('hll_add_agg', 1), ('hll_add_agg', 2), ('hll_union_agg', 1), ('hll_cardinality', 1),
               ('hll_hash_integer', 2), ('hll_hash_bigint', 2), ('hll_hash_text', 2), ('hll_hash_any', 2)) v(name, arguments)
  LEFT JOIN our_functions ON proname = name AND arguments BETWEEN pronargs - pronargdefaults AND pronargs
 GROUP BY 1, 2 ORDER BY 1, 2;

-- None lacks a comment or an argument's name.
SELECT oid::regprocedure FROM our_functions
 WHERE obj_description(oid, 'pg_proc') IS NULL OR '' = ANY (proargnames)
    OR pronargs > coalesce(cardinality(proargnames), 0);

-- Installing changes nothing else: it adds no table and no event trigger.
SELECT DISTINCT classid::regclass::text FROM pg_depend JOIN pg_extension e ON refobjid = e.oid
 WHERE deptype = 'e' AND extname = 'hll' ORDER BY 1;

-- Only these are not immutable and parallel safe.
SELECT proname FROM our_functions WHERE provolatile <> 'i' OR proparallel <> 's' ORDER BY 1;

-- Every aggregate can be split across workers.
SELECT count(*), count(*) FILTER (WHERE aggcombinefn <> 0 AND aggserialfn <> 0) AS splittable
  FROM pg_aggregate JOIN our_functions ON aggfnoid = oid;
