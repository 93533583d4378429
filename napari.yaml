name: napari-gestalt
display_name: Gestalt
