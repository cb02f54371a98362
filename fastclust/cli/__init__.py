"""The commands: arguments in; tables, plots and reports out."""
