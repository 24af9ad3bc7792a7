from napari_rootseg.cli import app

app(prog_name="rootseg")
