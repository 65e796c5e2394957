"""The manual's recipes for dbt, Rails, Django and Alembic, as a non-superuser runs them."""

import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
import unittest

import psycopg

PAGE = pathlib.Path("docs/frameworks.md").read_text(encoding="utf-8")
CREATE, WIDEN, MODELS, FORGET, REVISION, FILTER = re.findall(r"```python\n(.*?)```", PAGE, re.S)

(DBT_MODEL,) = re.findall(r"```jinja\n(.*?)```", PAGE, re.S)
RAILS_MIGRATION, RAILS_INITIALIZER = re.findall(r"```ruby\n(.*?)```", PAGE, re.S)

DBT_REBUILD = """
CREATE TABLE events__dbt_tmp AS TABLE raw_events;
ALTER TABLE IF EXISTS events RENAME TO events__dbt_backup;
ALTER TABLE events__dbt_tmp RENAME TO events;
"""

DBT_INCREMENT = """
CREATE TEMP TABLE fresh ON COMMIT DROP AS
  SELECT * FROM raw_events WHERE day >= (SELECT max(day) FROM events);
DELETE FROM events WHERE id IN (SELECT id FROM fresh);
INSERT INTO events TABLE fresh;
"""

DBT_PROFILE = """
shop:
  target: own
  outputs:
    own: {{type: postgres, host: {PGHOST}, port: {PGPORT}, user: dbt, password: "", dbname: dbt,
          schema: public}}
"""

SETTINGS = """
SECRET_KEY = "test"
USE_TZ = True
INSTALLED_APPS = ["app"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "django"}}
"""

OWN_MODELS = """
from django.db import connection, models, transaction

class User(models.Model):
    pass

class Event(models.Model):
    ts = models.DateTimeField()
    user = models.ForeignKey(User, models.CASCADE)
    track = models.IntegerField()
"""

MIGRATION = """
from django.contrib.postgres.operations import CreateExtension
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = [("app", "{}")]
{}
"""

PLAY = """
from django.db import connection
from app.models import *

def play(day, *tracks):
    user = User.objects.create()
    for track in tracks:
        Event.objects.create(ts=f"2026-01-0{day} 09:00Z", user=user, track=track)
    return user

def shown():
    return [(day.day, plays, tracks) for day, plays, tracks in tracks_by_day()]
"""

# Whichever of two tests comes second meets what the first has left.
OWN_TESTS = """
from django import test
from play import *

class Twice:
    def test_one(self):
        play(1, 1)
        self.assertEqual(shown(), [(1, 1, 1)])

    def test_other(self):
        play(2, 1)
        self.assertEqual(shown(), [(2, 1, 1)])

class RolledBack(Twice, test.TestCase):
    pass

class Flushed(Twice, test.TransactionTestCase):
    pass

class Forgetting(Flushed):
    def setUp(self):
"""

ENVIRONMENT = """
import sqlalchemy as sa
from alembic import context

metadata = sa.MetaData()
sa.Table("events", metadata, sa.Column("ts", sa.DateTime(True)), sa.Column("track", sa.Integer))
include_object = None
{}
with sa.create_engine("postgresql://").begin() as connection:
    context.configure(connection, target_metadata=metadata, include_object=include_object)
    context.run_migrations()
"""


class Project(unittest.TestCase):
    def start(self, name):
        """Makes an empty project, and a database and its owner with this name."""
        self.name = name
        self.root = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        with psycopg.connect(autocommit=True) as connection:
            connection.execute(f"CREATE ROLE {name} LOGIN CREATEDB")
            connection.execute(f"CREATE DATABASE {name} OWNER {name}")
        self.sql = self.enterContext(
            psycopg.connect(dbname=name, user=name, autocommit=True)
        ).execute

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def manage(self, *arguments, fails=False):
        result = subprocess.run(
            [*self.command, *arguments],
            cwd=self.root,
            env=os.environ
            | {"PGUSER": self.name, "PGDATABASE": self.name, "DJANGO_SETTINGS_MODULE": "settings"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.assertEqual(result.returncode != 0, fails, result.stdout)
        return result.stdout.strip()


class DbtTest(Project):
    command = ("dbt", "--no-send-anonymous-usage-stats", "run", "--profiles-dir=.")

    def check_runs(self, run):
        """`run` builds the model with a materialization, and with or without --full-refresh."""
        self.sql("CREATE EXTENSION hll; CREATE TABLE raw_events (id int, day date, user_id int)")
        add = "INSERT INTO raw_events VALUES "
        stored = []
        for change, materialized, is_full, expected in [
            (add + "(1, '2026-01-01', 1), (2, '2026-01-02', 1)", "incremental", False, [1, 1]),
            (add + "(3, '2026-01-02', 2)", "incremental", False, [1, 2]),
            ("DELETE FROM raw_events WHERE id = 1", "incremental", True, [2]),
            (add + "(4, '2026-01-03', 2)", "table", False, [2, 1]),
        ]:
            self.sql(change)
            run(materialized, is_full)
            users = self.sql("SELECT users FROM events_daily ORDER BY day")
            self.assertEqual([count for (count,) in users], expected)
            sources = self.sql("SELECT source::text FROM hll_rollups()").fetchall()
            self.assertEqual(sources, [("events",)])
            stored.append(self.sql("SELECT 'events_daily_stored'::regclass::oid").fetchone())
        self.assertEqual(stored[0], stored[1], "an incremental run keeps the roll-up")

    def test_with_the_statements_that_dbt_sends(self):
        self.start("replayed")
        hook = re.search(r'post_hook = "(.*)"', DBT_MODEL, re.S)[1]
        for name, text in [("this.schema", "public"), ("this.name", "events"), ("this", "events")]:
            hook = hook.replace("{{ " + name + " }}", text)

        def run(materialized, is_full):
            exists = self.sql("SELECT to_regclass('events')").fetchone()[0] is not None
            if exists and materialized == "incremental" and not is_full:
                self.sql(DBT_INCREMENT + hook)
            else:
                self.sql(DBT_REBUILD + hook)
                self.sql("DROP TABLE IF EXISTS events__dbt_backup CASCADE")

        self.check_runs(run)

    @unittest.skipUnless(shutil.which("dbt"), "dbt is not installed")
    def test_with_dbt(self):
        self.start("dbt")
        self.write("dbt_project.yml", "{name: shop, version: '1.0', profile: shop}")
        self.write("profiles.yml", DBT_PROFILE.format(**os.environ))

        def run(materialized, is_full):
            self.write("models/events.sql", DBT_MODEL.replace("'incremental'", repr(materialized)))
            self.manage(*["--full-refresh"] * is_full)

        self.check_runs(run)


class RailsTest(Project):
    command = ("ruby", "-r", "active_record", "-e")

    def rails(self, code):
        connect = (
            "ActiveRecord::Base.establish_connection(adapter: 'postgresql', database: 'rails')"
        )
        return self.manage(f"{connect}\n{RAILS_MIGRATION}\n{code}")

    def test_recipe(self):
        self.start("rails")
        self.sql("""CREATE TABLE events AS SELECT timestamp '2026-01-01' + i * interval '1 minute'
                      AS created_at, i % 700 AS user_id FROM generate_series(1, 100000) i""")
        self.sql("ANALYZE events")
        self.rails("2.times { CreateDaily.migrate(:up) }")
        count = "class Event < ActiveRecord::Base; end; p Event.distinct.count(:user_id)"
        scans = "p Event.connection.select_value('SELECT scans FROM hll_rollups()')"
        self.assertEqual(self.rails(f"{count}; {scans}").split(), ["700", "1"])

        dump = "ActiveRecord::SchemaDumper.dump"
        self.assertIn("daily_state", self.rails(dump))
        self.assertNotIn("daily", self.rails(RAILS_INITIALIZER + dump))
        self.rails("CreateDaily.migrate(:down)")
        self.assertIsNone(self.sql("SELECT to_regclass('daily_stored')").fetchone()[0])


class DjangoTest(Project):
    command = (sys.executable, "-B", "-m", "django")

    def add_migration(self, name, after, recipe):
        text = MIGRATION.format(after, textwrap.indent(recipe, "    "))
        self.write(f"app/migrations/{name}.py", text)

    def shown_after(self, code):
        return self.manage("shell", "--command", f"from play import *; {code}; print(shown())")

    def test_recipes(self):
        self.start("django")
        self.write("settings.py", SETTINGS)
        self.write("play.py", PLAY)
        self.write("app/__init__.py", "")
        self.write("app/models.py", OWN_MODELS + MODELS)
        self.manage("makemigrations", "app")
        self.add_migration("0002_daily", "0001_initial", CREATE)
        self.manage("migrate")

        # A plain delete leaves history, and an erasure does not.
        self.assertEqual(
            self.shown_after("play(1, 1, 1, 2).delete(); play(2, 1, 2); erase(play(2, 3))"),
            "[(1, 3, 2), (2, 2, 2)]",
        )

        self.write("app/models.py", OWN_MODELS.replace("Integer", "BigInteger") + MODELS)
        self.add_migration("0003_wide", "0002_daily", re.sub(r".*RunSQL.*\n", "", WIDEN))
        self.assertIn("cannot alter type", self.manage("migrate", fails=True))
        self.add_migration("0003_wide", "0002_daily", WIDEN)
        self.manage("migrate")
        self.manage("makemigrations", "--check")
        self.assertEqual(self.shown_after("play(2, 2, 2**40)"), "[(1, 3, 2), (2, 4, 3)]")

        self.write("app/tests.py", OWN_TESTS + textwrap.indent(FORGET, " " * 8))
        self.manage("test", "app.tests.RolledBack", "app.tests.Forgetting")
        self.assertIn("failures=1", self.manage("test", "app.tests.Flushed", fails=True))

        self.sql("SELECT hll_follow_deletes(); DELETE FROM app_event WHERE track > 2")
        self.manage("migrate", "app", "0002")
        self.assertEqual(self.shown_after("play(2, 4)"), "[(1, 3, 2), (2, 4, 3)]")
        self.manage("migrate", "app", "zero")
        self.assertIsNone(self.sql("SELECT to_regclass('daily_stored')").fetchone()[0])


class AlembicTest(Project):
    command = (sys.executable, "-B", "-m", "alembic.config")

    def proposed_drops(self, recipe):
        self.write("scripts/env.py", ENVIRONMENT.format(recipe))
        self.manage("revision", "--autogenerate", "--rev-id=proposal")
        (path,) = self.root.glob("scripts/versions/proposal*.py")
        upgrade = path.read_text(encoding="utf-8").split("def downgrade")[0]
        path.unlink()
        return sorted(set(re.findall(r"op\.drop_\w+\(.*?'(\w+)'\)", upgrade)))

    def test_recipes(self):
        self.start("alembic")
        self.sql("CREATE TABLE events (ts timestamptz, track int); CREATE TABLE unwanted ()")
        self.manage("init", "scripts")
        self.write("scripts/env.py", ENVIRONMENT.format(FILTER))
        header = "from alembic import op\nrevision, down_revision = 'daily', None\n"
        self.write("scripts/versions/daily.py", header + REVISION)
        self.manage("upgrade", "head")
        self.sql("INSERT INTO events SELECT '2026-01-01', unnest('{1, 1, 2}'::int[])")
        self.assertEqual(
            self.sql("SELECT plays, hll_count(tracks) FROM daily").fetchall(), [(3, 2)]
        )

        self.assertIn("daily_stored", self.proposed_drops(""))
        self.assertEqual(self.proposed_drops(FILTER), ["unwanted"])
        self.sql("SELECT hll_alter_rollup(rollup, query) FROM hll_rollups()")
        self.assertEqual(self.proposed_drops(FILTER), ["unwanted"])

        self.manage("downgrade", "base")
        self.assertIsNone(self.sql("SELECT to_regclass('daily_stored')").fetchone()[0])
