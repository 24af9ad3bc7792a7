name: napari-rootseg
display_name: RootSeg
visibility: public
categories: [Segmentation]
contributions:
  commands:
    - id: napari-rootseg.dock
      title: Find roots and nuclei
      python_name: napari_rootseg.gui.dock:Dock
    - id: napari-rootseg.read_raw
      title: Read a raw MRI scan
      python_name: napari_rootseg.gui.contributions:raw_reader
    - id: napari-rootseg.read_rsml
      title: Read a root tracing
      python_name: napari_rootseg.gui.contributions:rsml_reader
    - id: napari-rootseg.roots_sample
      title: Simulate an MRI scan of roots
      python_name: napari_rootseg.gui.contributions:roots_sample
    - id: napari-rootseg.nuclei_sample
      title: Simulate a confocal time-lapse of nuclei
      python_name: napari_rootseg.gui.contributions:nuclei_sample
  widgets:
    - command: napari-rootseg.dock
      display_name: Find roots and nuclei
  # TIFF is left to napari's own reader: a second reader for it would make viewer.open() fail for everyone.
  readers:
    - command: napari-rootseg.read_raw
      filename_patterns: ["*x*x*.raw"]
    - command: napari-rootseg.read_rsml
      filename_patterns: ["*.rsml"]
  sample_data:
    - command: napari-rootseg.roots_sample
      key: roots
      display_name: Roots in soil (simulated MRI)
    - command: napari-rootseg.nuclei_sample
      key: nuclei
      display_name: Nuclei in a root (simulated confocal time-lapse)
