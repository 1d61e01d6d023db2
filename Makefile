# The version in .python-version if it is installed, and otherwise whichever python3 is.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
PORT ?= 8000
TORCH := 2.16.0
READY := .venv/.ready
LACKS_BF16 := $(BIN)/python -c "import torch, ocl_nb.core.devices as d; exit(d.has_bf16(torch.device('cpu')))"

# The checks convert data sets; keep that out of the user's own cache.
test check slow-notebooks slow-tests refresh: export OCL_NB_CACHE := $(CURDIR)/.venv/cache
# They also train, each time from nothing, and leave the user's own runs alone.
test check slow-notebooks slow-tests refresh: export OCL_NB_RUNS := $(CURDIR)/.venv/runs

.PHONY: demo lab test check slow-notebooks slow-tests export refresh site serve

demo: $(READY)  ## take a picture apart, and edit one of its objects
	$(BIN)/python -m ocl_nb.cli.demo data/clevr/000.png demo/demo.png

# The notebooks import torch first, which is too early for ocl_nb to set this; see nbs/zoo/00_index.
lab: export GOMP_SPINCOUNT ?= 1000
lab: $(READY)  ## open the tour in JupyterLab
	$(BIN)/jupyter lab --allow-root nbs/index.ipynb

test: $(READY)  ## the quick checks
	$(BIN)/python tools/export.py --check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy ocl_nb
	$(BIN)/lint-imports
	rm -rf .venv/runs
	$(BIN)/python tools/notebooks.py
	$(BIN)/pytest

check: $(READY)  ## the slow checks: installs, the browser, the site, the notebooks' long cells
	command -v chromium >/dev/null || $(BIN)/playwright install chromium
	$(LACKS_BF16) || ONEDNN_MAX_CPU_ISA=AVX2 $(MAKE) test  # again, as on a CPU without it
	$(BIN)/pytest -m slow tests/test_browser.py  # alone, since a busy machine drops gestures
	$(MAKE) -j2 slow-notebooks slow-tests

# These two take about as long as each other, and use one core each.
slow-notebooks: $(READY)
	rm -rf .venv/runs
	$(BIN)/python tools/notebooks.py --slow
	OMP_NUM_THREADS=1 $(BIN)/pytest -x -m slow tests/test_site.py

slow-tests: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest -x -m slow --ignore tests/test_browser.py --ignore tests/test_site.py

export: $(READY)  ## write ocl_nb/ from the notebooks
	$(BIN)/python tools/export.py

refresh: export  ## run the notebooks (all, or NBS="...") and store their outputs
	rm -rf .venv/runs
	$(BIN)/python tools/refresh.py $(NBS)

site: $(READY)  ## build the site in _docs/ (all of it, or NBS="...") from the stored outputs
	$(BIN)/python tools/build_site.py $(NBS)

serve: _docs/index.html  ## serve the site at http://127.0.0.1:8000, to this machine only
	$(PYTHON) -m http.server $(PORT) --bind 127.0.0.1 --directory _docs

_docs/index.html:
	$(MAKE) site

# On Linux, plain torch brings gigabytes of CUDA. With no GPU, take the CPU build: from pip's own
# sources or from PyTorch's index, if either has it.
$(READY): pyproject.toml .python-version
	@echo "Setting up .venv. This happens once, and takes a minute or two."
	$(PYTHON) -m venv --clear .venv
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
	  $(BIN)/pip install -q torch==$(TORCH)+cpu 2>/dev/null || \
	  $(BIN)/pip install -q torch==$(TORCH) --retries 1 --timeout 15 \
	    --index-url https://download.pytorch.org/whl/cpu 2>/dev/null || true; \
	fi
	$(BIN)/pip install -q torch==$(TORCH) -e ".[dev]"
	touch $@
