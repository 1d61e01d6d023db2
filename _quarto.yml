# Paths are relative to nbs/, whose own _quarto.yml includes this file.
project:
  type: website
  output-dir: _docs

format:
  html:
    theme: [cosmo, theme.scss]
    toc: true
    html-math-method: mathml

website:
  title: ocl_nb
  sidebar:
    contents:
      - index.ipynb
      - { section: SlotAug, contents: slots/*.ipynb }
      - { section: PSGNet, contents: psg/*.ipynb }
      - { section: Reproduction, contents: experiments/*.ipynb }
      - { section: Analysis, contents: analysis/*.ipynb }
      - { section: Backbones, contents: backbones/*.ipynb }
      - { section: Baselines, contents: baselines/*.ipynb }
      - { section: Scenes and editing, contents: editing/*.ipynb }
      - { section: Models and weights, contents: zoo/*.ipynb }
      - { section: Data, contents: datasets/*.ipynb }
      - { section: Metrics, contents: metrics/*.ipynb }
      - { section: Training, contents: training/*.ipynb }
      - { section: Command line, contents: cli/*.ipynb }
      - { section: Figures and sliders, contents: viz/*.ipynb }
      - { section: Core, contents: core/*.ipynb }
