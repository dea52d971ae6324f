"""Files and arrays as pixels: scenes, windows, bands, stretch and georeference."""
