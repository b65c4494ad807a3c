PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev
INSTALL := $(VENV)/bin/uv pip install --quiet --compile-bytecode --python $(VENV) --constraint constraints.txt
# Stanza needs an older torch, so whatever uses it has an environment of its own.
WITH_STANZA := VENV=.venv-stanza EXTRAS=dev,bench
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: install test test-stanza demo install-check bench gpu-check allennlp

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("gcn-nmt needs Python 3.15, and $(PYTHON) is %d.%d; run make PYTHON=python3.15" % sys.version_info[:2])'
	@$(VENV)/bin/python -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null || $(PYTHON) -m venv --clear $(VENV)
	$(VENV)/bin/python -m pip install --quiet uv
	@echo "Installing torch, and compiling fairseq against it. This takes about three minutes."
	@# An isolated build of fairseq would download a second torch to compile against.
	$(INSTALL) torch numpy cython wheel setuptools
	CFLAGS="-O1 -g0" CXXFLAGS="-O1 -g0" $(INSTALL) --no-build-isolation-package fairseq-fixed --editable '.[$(EXTRAS)]'
	touch $@

test: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	@# The tests start many commands, which need bytecode even under PYTHONDONTWRITEBYTECODE.
	$(VENV)/bin/python -m compileall -q gcn_nmt gcn_nmt_cli preprocess fairseq_plugins
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-stanza:
	$(MAKE) install $(WITH_STANZA)
	.venv-stanza/bin/pytest tests/gcn_nmt/annotate -k stanza

demo: install
	bash recipes/demo.sh

install-check: install
	.ci/install-check

bench:
	@: $(or $(DATA),$(error specify DATA=DIRECTORY, as docs/speed.md describes))
	$(MAKE) install $(WITH_STANZA)
	PATH="$(CURDIR)/.venv-stanza/bin:$$PATH" benchmarks/all.sh "$(DATA)" runs/bench

gpu-check: install
	$(VENV)/bin/python benchmarks/gpu_check.py

# AllenNLP needs torch < 1.13. Without the four last bounds, its versions do not resolve.
allennlp: install
	$(VENV)/bin/uv venv --quiet --allow-existing --python 3.9 $(VENV)/allennlp
	$(VENV)/bin/uv pip install --quiet --python $(VENV)/allennlp pip allennlp==2.10.1 allennlp-models==2.10.1 \
		'numpy<1.24' 'typing-extensions<4.6' 'setuptools<70' 'datasets<2.11' 'pyarrow<15'
