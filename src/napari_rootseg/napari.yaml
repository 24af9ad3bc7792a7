name: napari-rootseg
display_name: RootSeg
visibility: public
categories: [Annotation, IO, Measurement, Segmentation]
contributions:
  commands:
    - id: napari-rootseg.dock
      title: Find roots and nuclei
      python_name: napari_rootseg.gui.dock:Dock
    - id: napari-rootseg.find_roots
      title: Find roots in an MRI scan
      python_name: napari_rootseg.gui.menus:find_roots
    - id: napari-rootseg.find_nuclei
      title: Find nuclei in 3D
      python_name: napari_rootseg.gui.menus:find_nuclei
    - id: napari-rootseg.annotate
      title: Mark nuclei as spheres
      python_name: napari_rootseg.gui.menus:annotate
    - id: napari-rootseg.measure
      title: Division events and root growth
      python_name: napari_rootseg.gui.menus:measure
    - id: napari-rootseg.read_stack
      title: Read a stack or a result
      python_name: napari_rootseg.gui.contributions:stack_reader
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
  menus:
    napari/layers/segment:
      - command: napari-rootseg.find_roots
      - command: napari-rootseg.find_nuclei
    napari/layers/annotate:
      - command: napari-rootseg.annotate
    napari/layers/measure:
      - command: napari-rootseg.measure
  # TIFF is left to napari's own reader: a second reader for it would make viewer.open() fail for everyone.
  readers:
    - command: napari-rootseg.read_stack
      filename_patterns:
        ["*.raw", "*.lif", "*.czi", "*.nd2", "*.h5", "*.hdf5", "*.nii", "*.nii.gz", "*.nrrd", "*.nhdr", "*.mha",
         "*.mhd", "*.dcm", "*run.json"]
    - command: napari-rootseg.read_rsml
      filename_patterns: ["*.rsml"]
  sample_data:
    - command: napari-rootseg.roots_sample
      key: roots
      display_name: Roots in soil (simulated MRI)
    - command: napari-rootseg.nuclei_sample
      key: nuclei
      display_name: Nuclei in a root (simulated confocal time-lapse)
