# Each target sets up what it needs in a .venv* folder, given only Python 3.11 or later and make.
PYTHON ?= python3
ROUNDS ?= 300
BIN := .venv/bin
# A file's tests share servers, so each file stays in one process.
PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile
PEERS := $(wildcard benchmarks/requirements/*.txt)
PINS := requirements/dev.txt requirements/scale.txt
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
# The tests start many servers, and each would compile all of its Python again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test console scale lint proto baseline bench soak fuzz interop light installs pins clean

run: .venv/ready
	$(BIN)/nearwise serve --http 127.0.0.1:8080 $(ARGS)

# Kernels are compiled first, or each process would compile the same ones.
test: .venv/ready
	$(BIN)/python -m nearwise_server.app.warm_up
	$(BIN)/pytest $(PARALLEL) $(ARGS)

# Also needs `chromium` on PATH: see docs/console.md.
console: .venv/ready
	$(BIN)/pytest tests/console $(ARGS)

# Also needs PostgreSQL's server programs: see docs/scaling.md.
scale: .venv-scale/ready
	.venv-scale/bin/pytest tests/replicas tests/shards $(ARGS)
	NEARWISE_TEST_STORE=postgres .venv-scale/bin/pytest $(PARALLEL) \
		tests/api tests/app tests/catalog tests/store tests/graphs/test_writes.py $(ARGS)
	NEARWISE_TEST_STORE=postgres NEARWISE_RAY=local NEARWISE_SHARDS=2 .venv-scale/bin/pytest \
		tests/analysis tests/collections tests/drift tests/information tests/items tests/measures \
		tests/recommender tests/search $(ARGS)

lint: .venv/ready .venv-stubs/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy tests/client/typed_usage.py
	$(BIN)/lint-imports
	$(BIN)/buf lint proto
	$(BIN)/buf breaking proto --against proto/baseline.binpb
	.venv-stubs/bin/python tools/generate_stubs.py --check
	.venv-stubs/bin/python tools/generate_reference.py --check

proto: .venv-stubs/ready
	.venv-stubs/bin/python tools/generate_stubs.py
	.venv-stubs/bin/python tools/generate_reference.py

# Records the contract as released. `make lint` then refuses any change that would break it.
baseline: .venv/ready
	$(BIN)/buf build proto --exclude-source-info --output proto/baseline.binpb

bench: .venv-bench/ready
	.venv-bench/bin/python -m benchmarks $(if $(DATA),--data '$(DATA)') $(ARGS)

soak: .venv/ready
	$(BIN)/python -m tests.soak $(ARGS)
	$(BIN)/python -m tests.soak_memory

# Malformed requests and files, with bounds checks on in every kernel.
fuzz: .venv/ready
	NUMBA_BOUNDSCHECK=1 NEARWISE_FUZZ_ROUNDS=$(ROUNDS) \
		$(BIN)/pytest tests/api/test_malformed.py tests/store/test_forged_backups.py \
		tests/cli/test_formats.py tests/http/test_malformed.py

# Also needs Node.js, Go and grpcurl: see docs/grpc.md.
interop: .venv/ready
	PATH="$(CURDIR)/$(BIN):$$PATH" python tools/with_server.py bash tools/interop.sh

# The library alone, on the oldest and the newest dependencies that it declares.
light: .venv/ready
	PATH="$(CURDIR)/$(BIN):$$PATH" python tools/with_server.py bash tools/check_light.sh

# A wheel and a git URL, each installed outside the checkout.
installs: .venv/ready
	PATH="$(CURDIR)/$(BIN):$$PATH" bash tools/check_installs.sh

# Brings the pins in line with pyproject.toml. ARGS=--upgrade moves them to the newest versions.
pins: .venv/ready
	$(PIN) --extra plot --group dev pyproject.toml --output-file requirements/dev.txt $(ARGS)
	$(PIN) --extra postgres --extra ray --constraint requirements/dev.txt pyproject.toml \
		--output-file requirements/scale.txt $(ARGS)

clean:
	rm -rf .venv .venv-bench .venv-scale .venv-stubs build dist

.venv/ready: pyproject.toml requirements/dev.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement requirements/dev.txt --editable .
	touch $@

.venv-scale/ready: pyproject.toml $(PINS)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet $(addprefix --requirement ,$(PINS)) --editable .
	touch $@

.venv-bench/ready: pyproject.toml $(PINS) $(PEERS)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet $(addprefix --constraint ,$(PINS)) --editable '.[plot,postgres,ray]' \
		$(addprefix --requirement ,$(PEERS))
	$(@D)/bin/pip install --quiet --no-deps --requirement benchmarks/requirements/without-dependencies.in
	touch $@

.venv-stubs/ready: requirements/stubs.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@
