"""Label formats. Each has a module that recognises, reads and writes it, and a row in `table`.

`base` says what a format provides, and `common` has parts to build one from. `survey` finds the
label files in a folder, `layout` reads them as one set, and `saving` writes one.
"""
