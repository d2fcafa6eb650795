# Everything that the workflow needs. It runs the code in src/, so earmark itself is not installed.
name: earmark
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - autograd>=1.9
  - av>=19.0
  - charset-normalizer>=3.5
  - click>=8.5
  - filelock>=4.2
  - jinja2
  - matplotlib-base>=3.11
  - numba>=0.68
  - numpy>=2.5
  - pandas>=3.0
  - pooch
  - pysoundfile>=0.14
  - requests>=2.34
  - scikit-learn
  - scipy>=1.18
  - seaborn-base
  - soxr-python
  - tenacity>=9.2
  - threadpoolctl>=3.7
  - tqdm>=4.70
  - pip
  - pip:  # conda-forge does not carry Snakemake
      - snakemake==9.27.2
      - snakemake-executor-plugin-cluster-generic==1.0.9
      - snakemake-executor-plugin-slurm==2.8.0
