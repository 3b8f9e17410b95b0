# The steps' dependencies. The package itself comes from wherever the workflow runs.
channels:
  - conda-forge
dependencies:
  - python >=3.14 # conda-forge has no torch or Numba for 3.15 yet
  - filelock >=3.13
  - ftfy >=6.1
  - imagecodecs >=2024.6
  - jinja2 >=3.1
  - lxml >=5
  - matplotlib-base >=3.8
  - numba >=0.61
  - numpy >=2
  - openpyxl >=3.1
  - pandas >=2.2
  - pillow >=11.3
  - pyarrow >=18
  - pydantic >=2.7
  - pysoundfile >=0.12
  - pytorch >=2.6
  - pyyaml >=6
  - scikit-learn >=1.5
  - scipy >=1.13
  - threadpoolctl >=3.5
  - torchvision >=0.21
  - tqdm >=4.66
  - transformers >=5
  - pip
  - pip:
      - py3langid >=0.4
variables:
  FORGETTING_PYTHON: python # jobs otherwise use the Python that runs Snakemake
