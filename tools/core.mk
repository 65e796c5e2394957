# Builds the programs that use the core without PostgreSQL, into build/core-$(VARIANT).
# Run from the top directory.

include tools/lib/joined.mk

VARIANT ?= plain
OUT = build/core-$(VARIANT)
SANITIZE = -g1 -fsanitize=address,undefined -fno-sanitize-recover=all

FLAGS = -std=c++17 -Wall -Wextra -ffp-contract=off -Isrc -Itest $(if $(WERROR),-Werror)
GTEST = -lgtest -lgtest_main
ifeq ($(VARIANT),plain)
  CORE_FLAGS = -O3
else ifeq ($(VARIANT),sanitized)
  FLAGS += $(SANITIZE)
  CORE_FLAGS = -O2
else ifeq ($(VARIANT),fuzz)
  CXX = clang++
  FLAGS += $(SANITIZE) -fsanitize=fuzzer-no-link
  CORE_FLAGS = -O2
else
  # Any other variant is an architecture, for which there is no ready GoogleTest.
  CXX = $(VARIANT)-linux-gnu-g++
  GTEST_SOURCE = /usr/src/googletest/googletest
  FLAGS += -static -Wno-psabi -isystem $(GTEST_SOURCE)/include
  CORE_FLAGS = -O3
  GTEST = $(OUT)/gtest-all.o $(OUT)/gtest_main.o
endif

objects = $(patsubst %,$(OUT)/%.o,$(call joined,$(wildcard $1)))
CORE = $(call objects,src/core/*/*.cpp test/support/*.cpp)
# Benchmarks time this variant, so it is compiled file by file, as the extension is.
ifeq ($(VARIANT),plain)
  CORE = $(patsubst %.cpp,$(OUT)/%.o,$(wildcard src/core/*/*.cpp test/support/*.cpp))
endif

# The rules of history belong to roll-ups, but use nothing of PostgreSQL.
$(OUT)/unit: $(call objects,test/unit/*.cpp src/pg/rollup/count/rules/*.cpp) $(CORE) $(filter %.o,$(GTEST))
	$(CXX) $(FLAGS) -o $@ $^ $(filter -l%,$(GTEST)) -pthread
$(OUT)/kernels: $(OUT)/tools/bench/kernels.o $(CORE)
	$(CXX) $(FLAGS) -o $@ $^ -lbenchmark -pthread
$(OUT)/sets: $(OUT)/tools/bench/sets.o $(CORE)
	$(CXX) $(FLAGS) -o $@ $^ -lbenchmark -lroaring -pthread
$(OUT)/accuracy: $(OUT)/tools/accuracy/simulate.o $(CORE)
	$(CXX) $(FLAGS) -o $@ $^
$(OUT)/fuzz-%: $(OUT)/test/fuzz/%.o $(OUT)/test/fuzz/checks.o $(CORE)
	$(CXX) $(FLAGS) -fsanitize=fuzzer -o $@ $^

# The tests themselves run too briefly to repay optimizing them.
COMPILE = mkdir -p $(@D) && $(CXX) $(FLAGS) $(if $(filter test/unit%,$<),-O0,$(CORE_FLAGS)) -MMD -MP -c -o $@
$(OUT)/%.o: %.cpp tools/core.mk
	$(COMPILE) $<
$(OUT)/%.joined.o: % tools/core.mk tools/lib/joined.mk
	$(COMPILE) $(call joined_source,$<)
$(OUT)/gtest%.o: $(GTEST_SOURCE)/src/gtest%.cc
	mkdir -p $(@D)
	$(CXX) $(FLAGS) -I$(GTEST_SOURCE) -c -o $@ $<

.SECONDARY:
-include $(wildcard $(OUT)/*/*.d $(OUT)/*/*/*.d $(OUT)/*/*/*/*.d $(OUT)/*/*/*/*/*.d)
