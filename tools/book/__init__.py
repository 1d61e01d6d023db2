"""The site's pages, as Markdown for Quarto. `build_site.py` puts them together."""
