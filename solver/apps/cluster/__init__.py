"""Jobs for many machines, on Dask distributed. All machines must see the same files at the same paths."""
