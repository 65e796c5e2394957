# Builds the programs that use the core without PostgreSQL, into build/core-$(VARIANT).
# Run from the top directory.

VARIANT ?= plain
OUT = build/core-$(VARIANT)
SANITIZE = -g -fsanitize=address,undefined -fno-sanitize-recover=all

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

objects = $(patsubst %.cpp,$(OUT)/%.o,$(wildcard $1))
CORE = $(call objects,src/core/*/*.cpp test/support/*.cpp)

$(OUT)/unit: $(call objects,test/unit/*.cpp) $(CORE) $(filter %.o,$(GTEST))
	$(CXX) $(FLAGS) -o $@ $^ $(filter -l%,$(GTEST)) -pthread
$(OUT)/kernels: $(OUT)/tools/bench/kernels.o $(CORE)
	$(CXX) $(FLAGS) -o $@ $^ -lbenchmark -pthread
$(OUT)/accuracy: $(OUT)/tools/accuracy/simulate.o $(CORE)
	$(CXX) $(FLAGS) -o $@ $^
$(OUT)/fuzz-%: $(OUT)/test/fuzz/%.o $(OUT)/test/fuzz/checks.o $(CORE)
	$(CXX) $(FLAGS) -fsanitize=fuzzer -o $@ $^

# The tests themselves run too briefly to repay optimizing them.
$(OUT)/%.o: %.cpp tools/core.mk
	mkdir -p $(@D)
	$(CXX) $(FLAGS) $(if $(filter test/unit/%,$<),-O0,$(CORE_FLAGS)) -MMD -MP -c -o $@ $<
$(OUT)/gtest%.o: $(GTEST_SOURCE)/src/gtest%.cc
	mkdir -p $(@D)
	$(CXX) $(FLAGS) -I$(GTEST_SOURCE) -c -o $@ $<

.SECONDARY:
-include $(wildcard $(OUT)/*/*/*.d $(OUT)/*/*/*/*.d)
