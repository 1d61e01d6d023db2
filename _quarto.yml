# `make site` reads this. Notebooks are named by globs under nbs/; the .md pages are made from the
# README, CONTRIBUTING.md, CHANGELOG.md and the code. The theme and the font are in nbs/site/.
project:
  type: website
  resources: ["stix-two-math*"]

format:
  html:
    theme:
      light: [cosmo, theme.scss]
      dark: [cosmo, theme.scss, dark.scss]
    respect-user-color-scheme: true
    css: maths.css
    include-after-body: fit.html
    filters: [polish.lua]
    html-math-method: mathml
    highlight-style: a11y
    tbl-colwidths: false
    toc: true
    grid: { sidebar-width: 290px, body-width: 880px, margin-width: 210px }

website:
  title: ocl_nb
  favicon: favicon.svg
  page-navigation: true
  page-footer: Apache-2.0. We are independent of the authors of SlotAug and PSGNet.
  navbar: { search: true }
  sidebar:
    collapse-level: 1
    contents:
      - index.ipynb
      - { section: Start here, contents: [learn/*.ipynb, papers.ipynb] }
      - section: Learn SlotAug
        contents: ["slots/[01]*.ipynb", { section: Our extensions, contents: [slots/fast/*.ipynb] }]
      - section: Learn PSGNet
        contents:
          - psg/[01]*.ipynb
          - { section: Using a graph, contents: [psg/3*.ipynb] }
          - { section: Our extensions, contents: [psg/extensions/*.ipynb] }
      - section: Reproductions
        contents:
          - experiments/01*.ipynb
          - { section: SlotAug, contents: [experiments/slotaug/*.ipynb] }
          - { section: PSGNet, contents: [experiments/psgnet/*.ipynb] }
          - experiments/02*.ipynb
          - { section: Baselines, contents: [baselines/*.ipynb] }
          - { section: How they run, contents: [experiments/runner/*.ipynb, analysis/*.ipynb] }
      - { section: Your own data and models, contents: [guides/*.ipynb] }
      - section: Editing
        contents: [editing/*.ipynb, { section: Compositing, contents: [editing/compositing/*.ipynb] }]
      - { section: Speed, contents: [benchmarks/*.ipynb] }
      - section: Under the hood
        contents:
          - { section: The two networks, contents: [slots/2*.ipynb, psg/2*.ipynb] }
          - { section: Data, contents: [datasets/*.ipynb] }
          - { section: Generated scenes, contents: [datasets/synthetic/*.ipynb] }
          - { section: Readers, contents: [datasets/readers/*.ipynb] }
          - { section: Metrics, contents: [metrics/*.ipynb] }
          - { section: Training, contents: [training/*.ipynb] }
          - { section: Models and weights, contents: [zoo/*.ipynb] }
          - { section: Backbones, contents: [backbones/*.ipynb] }
          - { section: The commands, contents: [cli/*.ipynb] }
          - { section: Figures and sliders, contents: [viz/*.ipynb] }
          - { section: Core, contents: [core/*.ipynb] }
      - section: Reference
        contents:
          [reference/python.md, reference/names.md, reference/commands.md, reference/modules.md, changelog.md]
      - contributing.md
