PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))

EXTENSION = hll
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" hll.control)
# The versions of postgresql-hll that ALTER EXTENSION can start from.
PREDECESSORS = 2.15 2.16 2.17 2.18 2.19 2.20 2.21

MODULE_big = hll
SOURCES = $(wildcard src/core/*/*.cpp src/pg/*.cpp src/pg/*/*.cpp src/pg/*/*/*.cpp src/pg/*/*/*/*.cpp)
OBJS = $(SOURCES:src/%.cpp=build/obj/%.o)
SHLIB_LINK = -lm

# The scripts have a folder of their own. Beside postgresql-hll's leftover ones, our control file
# would let any database owner run those as a superuser.
MODULEDIR = extension/hll
SQL_PARTS = $(sort $(wildcard src/sql/*.sql))
INSTALL_SQL = build/hll--$(EXTVERSION).sql
PREDECESSOR_SQL = $(PREDECESSORS:%=build/hll--%--3.0.sql)
DATA = $(wildcard src/sql/updates/hll--*.sql)
DATA_built = $(INSTALL_SQL) $(PREDECESSOR_SQL)

REGRESS = setup $(filter-out setup $(REGRESS_EXCEPT),$(sort $(basename $(notdir $(wildcard sql/*.sql)))))
REGRESS_OPTS = --encoding=UTF8
EXTRA_CLEAN = build

# Contracting a * b + c would make estimates differ between processors. The server's own warning
# options may be unknown to clang.
PG_CXXFLAGS = -std=c++17 -O3 -Wall -Wextra -fno-exceptions -fno-rtti -fno-threadsafe-statics \
	-fvisibility=hidden -fno-plt -fno-strict-aliasing -fwrapv -ffp-contract=off \
	-Wno-unknown-warning-option $(if $(WERROR),-Werror)
# The bitcode step would ignore those flags, and JIT inlining has nothing to gain here.
override with_llvm = no

ifneq ($(PGXS),)
include $(PGXS)
else
all install installcheck:
	@echo "PostgreSQL's PGXS was not found through $(PG_CONFIG)." \
	  "Install the server's development files, or set PG_CONFIG." >&2; exit 1
endif

# A server built with meson may name no C++ compiler.
override CXX := $(or $(CXX),c++)
# PGXS links with the C compiler, but a hardened C++ library calls into its runtime.
override COMPILER = $(CXX) $(CXXFLAGS)

# The JIT would go on inlining postgresql-hll's functions in place of ours.
install: remove-old-bitcode
.PHONY: remove-old-bitcode
remove-old-bitcode:
	rm -rf '$(DESTDIR)$(pkglibdir)/bitcode/hll' '$(DESTDIR)$(pkglibdir)/bitcode/hll.index.bc'

COMPILE_HLL = mkdir -p $(@D) && $(CXX) $(CXXFLAGS) $(CFLAGS_SL) -Isrc -MMD -MP -c -o $@ $<

# The core is compiled without PostgreSQL's include paths, so it cannot come to depend on them.
build/obj/core/%.o: src/core/%.cpp Makefile
	$(COMPILE_HLL) $(filter-out -I%,$(CPPFLAGS))

build/obj/pg/%.o: src/pg/%.cpp Makefile
	$(COMPILE_HLL) -isystem $(includedir_server) $(CPPFLAGS)

-include $(OBJS:.o=.d)

$(INSTALL_SQL): $(SQL_PARTS)
	mkdir -p $(@D) && cat $^ >$@

$(PREDECESSOR_SQL): src/sql/updates/postgresql-hll--3.0.sql
	mkdir -p $(@D) && cp $< $@

# demo, test, psql and the rest. Each installs the packages that it lacks, and works on throw-away
# clusters.
TASKS = $(wildcard test/tasks/* tools/tasks/*)
.PHONY: $(notdir $(TASKS))
$(notdir $(TASKS)):
	@HLL_PG_CONFIG='$(PG_CONFIG)' $(filter %/$@,$(TASKS))
