"""Reads search exports, with one module for each format. `readers.py` registers them."""
