"""Make synthetic data from recipes, and set the random generators. `reprobox export` copies from these modules."""
