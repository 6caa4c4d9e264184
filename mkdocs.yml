# `make docs` builds this. scripts/site_hooks.py gathers the pages, by their paths in the checkout.
site_name: Graft
site_description: Out-of-tree extensions for stock Triton, built once for every release
site_dir: build/site
use_directory_urls: false
hooks: [scripts/site_hooks.py]

nav:
  - Home: README.md
  - Using Graft:
      - docs/installing.md
      - docs/using.md
      - docs/without-a-gpu.md
      - docs/bumping-triton.md
      - docs/fuzzing.md
      - docs/compatibility.md
      - CHANGELOG.md
  - Extensions:
      - pass/split/README.md
      - pass/align/README.md
      - pass/widen/README.md
      - cpu:
          - Overview: backend/cpu/README.md
          - docs/cpu.md
          - docs/cpu-torch.md
          - docs/checked-mode.md
          - docs/pretended-gpu.md
          - docs/cpu-ptx.md
      - tlx:
          - Overview: extensions/tlx/README.md
          - docs/tlx-tutorial.md
          - docs/tlx-names.md
          - docs/tlx-cpu.md
      - extensions/tune/README.md
      - extensions/launch/README.md
      - errata:
          - Overview: pass/errata/README.md
          - docs/errata-internals.md
      - extensions/verify/README.md
      - compat:
          - Overview: extensions/compat/README.md
          - docs/triton-changes.md
          - docs/block-pointers.md
          - docs/old-libraries.md
      - dialect/tile/README.md
      - pass/intensity/README.md
      - tools/README.md
  - Writing an extension:
      - docs/tutorials.md
      - docs/sdk.md
      - docs/language.md
      - docs/launches.md
      - docs/tuning.md
      - docs/analyses.md
  - API reference: # The hooks put a page for each public Python module first.
      - api/cpp.md
      - The tt dialect: api/tt.md
  - Inside Graft:
      - docs/architecture.md
      - docs/cpu-internals.md
      - docs/cpu-native.md
      - docs/tlx-internals.md
      - The core wheel: support/README.md
      - The trace format: docs/trace-format.md
      - The format of an exported cache: docs/cache-format.md
      - CONTRIBUTING.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.tabs]

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            # Reads the source, and imports neither it nor Triton.
            allow_inspection: false
            extensions: [griffe_sphinx, "scripts/site_hooks.py:HideBuilder"]
            filters: ["!^_"]
            heading_level: 1
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true
            signature_crossrefs: true
