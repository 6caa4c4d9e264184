# `make demo` and `make test` do all set-up. CONTRIBUTING.md lists the other targets.

FOLDERS := support backend/cpu pass/split pass/align pass/widen pass/intensity pass/errata \
	dialect/tile extensions/compat extensions/tlx extensions/tune extensions/launch tools \
	extensions/verify
RELEASES := 3.3 3.4 3.5 3.6 3.7 3.8 3.9
# .venv has the newest release, which PyTorch brings.
TESTED_RELEASES ?= 3.3 3.6

TOOLS := .toolchain/bin
UV := $(TOOLS)/uv --quiet
CHOSEN_MLIR_ROOT := $(GRAFT_MLIR_ROOT)
# This is read in each recipe, after scripts/toolchain.sh has chosen between conda and Debian.
export GRAFT_MLIR_ROOT ?= $(shell realpath -qe .toolchain/llvm || echo /usr/lib/llvm-22)
# conda's CMake, Ninja and binutils stand in for any that the machine lacks.
export PATH := $(PATH):$(CURDIR)/.toolchain/llvm/bin
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime

# Installs the wheels in dist/ into the environment $(1), with the requirements $(2).
install = test -d $(1) || $(UV) venv --seed --python $(or $(PYTHON),$(TOOLS)/python) $(1); \
	$(UV) pip install --python $(1) --compile-bytecode $(2) \
	$$(for wheel in dist/triton_graft_*.whl; do name=$${wheel\#dist/}; \
		echo "--reinstall-package $${name%%-*} $$wheel"; done)

.PHONY: demo test build env wheels lint docs chart matrix bench toolchain clean
# Ninja and the tests count processors for themselves.
unexport MAKEFLAGS

demo: wheel-support wheel-backend/cpu wheel-pass/split
	$(call install,.venv,numpy setuptools triton)
	.venv/bin/python examples/quickstart.py

test: build $(TESTED_RELEASES:%=test-env-%)
	.venv/bin/python scripts/run_tests.py $(TEST_OPTIONS) .venv $(TESTED_RELEASES:%=.venvs/%)

matrix: toolchain
	$(MAKE) test TESTED_RELEASES="$(RELEASES)" TEST_OPTIONS=--all

build: wheels
	$(call install,.venv,torch matplotlib -r scripts/test-requirements.txt \
		lit)

env: wheels
	$(if $(TRITON),,$(error name a release: make env TRITON=3.4))
	$(call install,.venvs/$(TRITON),numpy setuptools 'triton==$(TRITON).*')

test-env-%: wheels
	$(call install,.venvs/$*,-r scripts/test-requirements.txt 'triton==$*.*')

wheels: $(FOLDERS:%=wheel-%)
	GRAFT_PIN_VERSIONS=1 $(UV) build --wheel --no-build-isolation --python $(TOOLS)/python -o dist .

.PHONY: $(FOLDERS:%=wheel-%)
$(FOLDERS:%=wheel-%): wheel-%: toolchain
	scripts/build_wheel.sh $*

# It also checks the pretended GPU, if it finds PyTorch's headers in .venv.
lint: wheels $(if $(filter test build,$(MAKECMDGOALS)),build)
	nice scripts/lint.sh

docs: docs-tools
	$(TOOLS)/mkdocs build --strict

chart: docs-tools
	$(TOOLS)/python scripts/draw_chart.py

.PHONY: docs-tools
docs-tools: toolchain
	$(UV) pip install --python $(TOOLS)/python -r scripts/docs-requirements.txt

bench: build
	.venv/bin/python backend/cpu/bench/run.py
	$(UV) pip install --python .venv/bin/python transformers
	.venv/bin/python backend/cpu/bench/models.py

toolchain: $(TOOLS)/uv
$(TOOLS)/uv: scripts/toolchain.sh scripts/tool-requirements.txt
	scripts/toolchain.sh $(or $(PYTHON),python3) $(CHOSEN_MLIR_ROOT)
	touch $@

clean:
	rm -rf build dist .venv .venvs .toolchain
