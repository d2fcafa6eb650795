# Everything that the workflow needs. It runs the code in src/, so earmark itself is not installed.
name: earmark
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - autograd>=1.7
  - av>=14.0
  - charset-normalizer>=3.3
  - click>=8.2
  - filelock>=3.15.4
  - jinja2
  - matplotlib-base>=3.8.4
  - numba>=0.60
  - numpy>=2.0
  - pandas>=2.2.2
  - pooch
  - pysoundfile>=0.13
  - requests>=2.32
  - scikit-learn
  - scipy>=1.13
  - seaborn-base
  - soxr-python
  - tenacity>=8.2
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - pip
  - pip:  # conda-forge does not carry Snakemake
      - snakemake==9.27.2
      - snakemake-executor-plugin-cluster-generic==1.0.9
      - snakemake-executor-plugin-slurm==2.8.0
