"""The scripts that make the fitted constants and weight files. Run each as `python -m tools.NAME`."""
