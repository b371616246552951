# `make demo`, `make test` and `make figures` install what they need, inside this folder.

PYTHON ?= python3
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool) 2>/dev/null)))
ENV := $(CURDIR)/.env
PYTEST := python -m pytest -q -n auto --maxprocesses 4 --dist loadfile

ifeq ($(CONDA),)
READY := .venv/tested
RUN := PATH="$(CURDIR)/.venv/bin:$$PATH"
else
READY := .env/ready
RUN := "$(CONDA)" run -p "$(ENV)"
endif

.PHONY: demo test test-oldest figures zip sample-report lint check-install clean

demo: .venv/ready
	.venv/bin/splinedeform demo --out demo

test: $(READY)
	$(RUN) $(PYTEST)

# The same tests in the oldest QGIS that metadata.txt declares.
test-oldest: .env-oldest/ready
	"$(CONDA)" run -p "$(ENV)-oldest" $(PYTEST)

# Remakes the figures of the docs, in build/figures. PARTS chooses some, and DATA is a folder of real scans.
figures: .venv/measured
	.venv/bin/python benchmarks/figures.py $(PARTS) $(if $(DATA),--data "$(DATA)")

zip:
	$(PYTHON) tools/make_zip.py

sample-report: $(READY)
	$(RUN) python tools/make_sample_report.py

# mypy needs the package's folder to have the package's name.
lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) bandit -q -r __init__.py __main__.py cli.py algorithms core plugin
	folder=$$(mktemp -d) && ln -s "$(CURDIR)" "$$folder/splinedeform" && \
	MYPYPATH="$$folder" $(RUN) mypy -m splinedeform -m splinedeform.__main__ -m splinedeform.cli \
		-p splinedeform.core -p splinedeform.algorithms -p splinedeform.plugin; \
	status=$$?; rm -r "$$folder"; exit $$status

# Installs from a wheel and from a git URL, without QGIS, and runs the demo outside the checkout.
# With conda, that is in the oldest Python that pyproject.toml declares.
check-install: $(if $(CONDA),.env-python/ready)
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && cd "$$folder" && \
	$(if $(CONDA),"$(ENV)-python/bin/python",$(PYTHON)) -m venv venv && \
	venv/bin/pip install -q "git+file://$(CURDIR)" && venv/bin/splinedeform demo --out from-git && \
	venv/bin/python -m compileall -qf venv/lib/python*/site-packages/splinedeform && \
	git clone -q "$(CURDIR)" source && venv/bin/pip wheel -q --no-deps ./source && rm -rf source && \
	venv/bin/pip install -q --force-reinstall --no-deps splinedeform-*.whl && venv/bin/splinedeform demo --out from-wheel

clean:
	rm -rf .env .env-* .venv build dist demo *.egg-info

.venv/ready: pyproject.toml metadata.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q -e .
	touch $@

.venv/tested: .venv/ready
	.venv/bin/pip install -q -e ".[test]"
	touch $@

.venv/measured: .venv/ready
	.venv/bin/pip install -q -e ".[benchmarks]"
	touch $@

# $(1): the environment's folder; $(2): its definition
define create
	rm -rf "$(1)"
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env create -q -p "$(1)" -f $(2)
	"$(CONDA)" run -p "$(1)" python -m pip install -q --no-deps --no-build-isolation -e .
	touch "$(1)/ready"
endef

.env/ready: environment.yml pyproject.toml metadata.txt
	$(call create,$(ENV),environment.yml)

.env-oldest/ready: environment.yml pyproject.toml metadata.txt
	mkdir -p build
	sed "s/qgis=3.44/qgis=$$(sed -n 's/qgisMinimumVersion=//p' metadata.txt)/; s/python=3.12/python=3.11/" environment.yml > build/oldest.yml
	$(call create,$(ENV)-oldest,build/oldest.yml)

.env-python/ready: pyproject.toml
	rm -rf "$(ENV)-python"
	"$(CONDA)" create -q -y -p "$(ENV)-python" --override-channels -c conda-forge \
		"python=$$(sed -n 's/requires-python = ">=\(.*\)"/\1/p' pyproject.toml)"
	touch $@
