PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
RUNNABLE := .venv/.runnable

.PHONY: run quick test lint lock

run: $(RUNNABLE)
	$(BIN)/arena serve --local-if-needed $(ARGS)

# These tests often wait for a server, so there are more workers than cores.
quick: $(READY)
	$(BIN)/pytest -n 3 -m "not slow" $(ARGS)

test: $(READY)
	$(BIN)/pytest -n auto --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	npx --yes --package typescript@7.1.2 tsc --project .

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--generate-hashes --custom-compile-command "make lock" --output-file requirements.lock $(ARGS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Arena needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

# Running needs none of the development tools. Some systems have no build of the embedded models.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraints requirements.lock
$(RUNNABLE): pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --only-binary xllamacpp --editable ".[local]" || { $(INSTALL) --editable . && \
		echo "Arena is installed without the embedded models. To try them again, delete $@ and run make."; }
	@touch $@

$(READY): pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --requirements requirements.lock
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	@touch $@

# The tests ask for these when they need them. This provider breaks under the Authlib that Arena uses.
.tools/oidc/.ready: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python oidc-provider-mock==0.3.4 'authlib<1.10'
	@touch $@

.tools/posthog-js/.ready:
	npm install --silent --ignore-scripts --no-package-lock --prefix $(@D) posthog-js@1.455.2
	@touch $@
