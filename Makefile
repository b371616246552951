# `make demo` and `make test` install what they need, inside this folder.

PYTHON ?= python3
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool) 2>/dev/null)))
ENV := $(CURDIR)/.env

ifeq ($(CONDA),)
READY := .venv/tested
RUN := PATH="$(CURDIR)/.venv/bin:$$PATH"
else
READY := .env/ready
RUN := "$(CONDA)" run -p "$(ENV)"
endif

.PHONY: demo test lint check-install clean

demo: .venv/ready
	.venv/bin/splinedeform demo --out demo

test: $(READY)
	$(RUN) python -m pytest -q

# mypy needs the package's folder to have the package's name.
lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	folder=$$(mktemp -d) && ln -s "$(CURDIR)" "$$folder/splinedeform" && \
	MYPYPATH="$$folder" $(RUN) mypy -m splinedeform -m splinedeform.cli \
		-p splinedeform.core -p splinedeform.algorithms -p splinedeform.plugin; \
	status=$$?; rm -r "$$folder"; exit $$status

# Installs from a wheel and from a git URL, without QGIS, and runs the demo outside the checkout.
check-install:
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && cd "$$folder" && $(PYTHON) -m venv venv && \
	venv/bin/pip install -q "git+file://$(CURDIR)" && venv/bin/splinedeform demo --out from-git && \
	git clone -q "$(CURDIR)" source && venv/bin/pip wheel -q --no-deps ./source && rm -rf source && \
	venv/bin/pip install -q --force-reinstall --no-deps splinedeform-*.whl && venv/bin/splinedeform demo --out from-wheel

clean:
	rm -rf .env .env-* .venv build dist demo *.egg-info

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q -e .
	touch $@

.venv/tested: .venv/ready
	.venv/bin/pip install -q -e ".[test]"
	touch $@

.env/ready: environment.yml pyproject.toml
	rm -rf "$(ENV)"
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env create -q -p "$(ENV)" -f environment.yml
	$(RUN) python -m pip install -q --no-deps --no-build-isolation -e .
	touch $@
