"""From files to series, tables, audio and models."""
