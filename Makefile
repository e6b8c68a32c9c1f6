# Needs Go, Python 3 and make. Everything else goes into build/.
PYTHON ?= python3
FUZZTIME ?= 1m
RELEASED := 221466d
VENV := $(CURDIR)/build/venv
OWN_PATH := $(PATH)
export PATH := $(CURDIR)/bin:$(VENV)/bin:$(CURDIR)/build/tools/bin:$(PATH)
export CGO_ENABLED := 0
# The wheel is built with -trimpath, so with it here all builds share one cache.
export GOFLAGS += -trimpath

DEMO := REPROBOX_HOME=$(CURDIR)/build/demo/home REPROBOX_CACHE=$(CURDIR)/build/demo/cache
PYTHON_310 = python=$$($(VENV)/bin/python tools/find_python.py 3.10) &&

.PHONY: build test test-quick test-all test-race test-slow test-windows test-arm64 test-gpu apidiff lint cross schemas fuzz dist cases demo demo-numpy demo-pandas demo-pin demo-tensorflow demo-torch demo-transformers clean

build:
	go build -o bin/reprobox ./cmd/reprobox

$(VENV)/bin/uv:
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet uv

# One of pyproject.toml's dependency groups.
build/%.installed: pyproject.toml | $(VENV)/bin/uv
	$(VENV)/bin/uv pip install --quiet --python $(VENV) --group $*
	@touch $@

test: build build/test.installed
	go test ./...
	$(VENV)/bin/pytest -q -n 3 -m 'not slow and not thorough'

# The Go tests alone, with fewer simulated worlds.
test-quick:
	go test -short ./...

test-all: build build/test.installed
	go test ./...
	$(VENV)/bin/pytest -q -n 3

# The race detector needs cgo, and so a C compiler. It is slow, so -short draws fewer simulated worlds, and vet is left to `make test`.
test-race:
	CGO_ENABLED=1 go test -race -vet=off -short ./...

# Checks that the exported Go API is compatible with the last release.
apidiff:
	@sh tools/apidiff.sh $(RELEASED)

# Real TensorFlow, torch, JAX, OpenNMT-tf, PostgreSQL and JupyterLab: see CONTRIBUTING.md.
test-slow: build build/slow.installed
	$(VENV)/bin/pytest -v -m 'slow and not windows'

# The Windows build with a Windows Python, under Wine.
test-windows: build build/test.installed
	$(VENV)/bin/pytest -v -m windows

# The Go tests for arm64, under qemu.
test-arm64:
	GOARCH=arm64 sh tools/under_qemu.sh go test -short ./...

# A real GPU, with the torch and the JAX of PYTHON and no network. It uses an existing bin/reprobox, so it needs no Go.
test-gpu:
	@test -x bin/reprobox || $(MAKE) build
	@PATH="$(OWN_PATH):$$PATH" PYTHONPATH=tests $(PYTHON) tools/check_gpu.py $(GPUFLAGS)

# golangci-lint caches findings with their paths, and with -trimpath would show one checkout's findings in another.
lint: build/test.installed build/lint.installed
	GOLANGCI_LINT_CACHE=$(CURDIR)/build/lint-cache golangci-lint run
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

# Compiles for each other system once. Only the sandbox depends on the architecture. Nothing is run, so nothing is optimised.
cross:
	GOOS=linux GOARCH=arm64 go build -gcflags='all=-N -l' ./internal/machine/sandbox
	GOOS=darwin GOARCH=arm64 go build -gcflags='all=-N -l' -o /dev/null ./cmd/reprobox
	GOOS=windows GOARCH=amd64 go build -gcflags='all=-N -l' -o /dev/null ./cmd/reprobox

schemas:
	go test ./schemas -run TestSchemasAreCurrent -update

bench-%: build build/test.installed
	@PYTHONPATH=tests $(VENV)/bin/python tools/bench_$*.py

fuzz:
	for package in ./bundle ./internal/machine/journal ./internal/evidence/freeze ./internal/evidence/issuetext ./internal/ecosystem/pep508 ./internal/sharing/post; do \
		go test $$package -run - -fuzz Fuzz -fuzztime $(FUZZTIME) || exit 1; done

# A wheel and a standalone binary for each platform. If a binary with such a name is next to reprobox, --on sends it to hosts of that platform.
dist: | $(VENV)/bin/uv
	for system in linux darwin windows; do for arch in amd64 arm64; do export GOOS=$$system GOARCH=$$arch; \
		go build -trimpath -buildvcs=false -ldflags='-s -w' -o dist/reprobox-$$system-$$arch$$(go env GOEXE) ./cmd/reprobox && \
		$(VENV)/bin/uv build --quiet --wheel || exit 1; done; done

# Every bug in examples/cases.json, with real wheels. CASES picks some, and may start with --all.
cases: build build/demo.installed
	@$(DEMO) $(VENV)/bin/python tools/cases.py $(CASES)

demo: build build/demo.installed
	@$(DEMO) PASSES=2.8.8 FIRST_BAD=3.0 sh tools/demo.sh networkx-from-numpy-matrix $(VENV)/bin/python networkx 3.1 2.7 3.1 numpy

demo-numpy: build build/demo.installed
	@$(PYTHON_310) $(DEMO) PASSES=1.22.4 FIRST_BAD=1.24.0 sh tools/demo.sh numpy-ragged-array $$python numpy 2.2.6 1.22 2.2

demo-pandas: build build/demo.installed
	@$(PYTHON_310) $(DEMO) PASSES=1.4.4 FIRST_BAD=2.0.0 INCLUDE=data/plots.csv \
		sh tools/demo.sh pandas-csv-none-string $$python pandas 2.2.3 1.4 2.2 'numpy<2'

demo-pin: build build/demo.installed
	@$(DEMO) sh tools/demo-pin.sh $(VENV)/bin/python

# TensorFlow 2.13 requires a typing_extensions that is too old for later releases of IPython.
demo-tensorflow: build build/demo.installed
	@$(PYTHON_310) $(DEMO) PASSES=2.11.1 FIRST_BAD=2.13.0 \
		sh tools/demo.sh tf-checkpoint-best-only $$python tensorflow-cpu 2.13.1 2.11 2.13 'ipython<8.22'
	@$(PYTHON_310) $(DEMO) PASSES=2.11.1 FIRST_BAD=2.12.0 \
		sh tools/demo.sh tf-optimizer-v2-import $$python tensorflow-cpu 2.13.1 2.11 2.13 'ipython<8.22'
	@$(DEMO) $(VENV)/bin/python tools/long_job.py tf-checkpoint-best-only

demo-torch: build build/demo.installed
	@$(DEMO) $(VENV)/bin/python tools/long_job.py torch-loader-antialias

demo-transformers: build build/demo.installed
	@$(PYTHON_310) $(DEMO) PASSES=4.57.6 FIRST_BAD=5.0.0 sh tools/demo.sh transformers-batch-encode $$python transformers 5.2.0 4.50 5.2

clean:
	rm -rf bin build dist
