"""Shows graphs and the results of analyses as tables, diagrams and text."""
