-- The settings, role and schema that both models play in.
\set trace `echo $HLL_MODEL_TRACE`
SET model.trace = :'trace';
SET client_min_messages = error;
-- The oracle's tables have no statistics, so its short queries would be compiled.
SET jit = off;
SET hll.enable_rollups = off;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';

CREATE ROLE regress_model_owner;
GRANT CREATE ON DATABASE :"DBNAME" TO regress_model_owner;
SET ROLE regress_model_owner;
CREATE SCHEMA model;
SET search_path = play, model, public;
