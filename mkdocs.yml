# `zensical build --strict` builds the manual into site/, and fails on a broken link. `zensical serve` previews it.
site_name: asc-keras
site_description: From labelled recordings to an acoustic scene classifier that fits in 128 KB
use_directory_urls: false  # Links then also work when the pages are opened as files.

nav:
  - Overview: index.md
  - Getting started: getting-started.md
  - Guides:
      - Training on your own data:
          - Your own recordings: own-recordings.md
          - Folders, lists and label tracks: data.md
          - Reviewing labels: review.md
          - Recipes: small-data.md
          - Features computed elsewhere: arrays.md
          - Fine-tuning and distillation: adapting.md
      - Judging a model:
          - Scores and the report: scores.md
          - Folds, sweeps and comparisons: comparing.md
      - Using a model:
          - Predicting: predicting.md
          - Size and export: export.md
          - Phones and the Raspberry Pi: phones.md
          - Browsers: browser.md
          - Microcontrollers: microcontrollers.md
      - Doing research:
          - Experiments: experiments.md
          - Training: training.md
          - Pruning and quantisation: compression.md
          - The DCASE challenge: challenge.md
          - Large runs: large-runs.md
  - Reference:
      - Commands: commands.md
      - Settings: settings.md
      - Audio: audio.md
      - Features: features.md
      - OpenL3: openl3.md
      - The store: store.md
      - Python API:
          - The main names: api/index.md
          - Audio and data: api/data.md
          - Features and the store: api/features.md
          - Models and layers: api/models.md
          - Batches and training: api/training.md
          - Experiments and runs: api/experiments.md
          - Scores and reviews: api/scores.md
          - Size and export: api/export.md
          - Predicting: api/predicting.md
  - Background:
      - Splits: splits.md
      - Running on a stream: streaming.md
      - Speed: speed.md
      - The Trident and CBAM reports: reports.md
      - The challenge winners: winners.md
      - Contributing: contributing.md

theme:
  font: false  # No page loads anything from the network.
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - tables
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            allow_inspection: false  # The source is only read, so TensorFlow is never imported.
            docstring_options:
              returns_multiple_items: false  # The text under `Returns:` is one paragraph.
              returns_named_value: false
              warn_missing_types: false  # One line may describe several arguments, as in `a, b:`.
              warn_unknown_params: false
            docstring_section_style: list
            extensions: [tools/griffe_examples.py]
            filters: public
            line_length: 88
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true
