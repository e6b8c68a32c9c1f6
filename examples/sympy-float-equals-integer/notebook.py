# %%
import sympy

# %%
weights = [sympy.Number(value) for value in (0.25, 0.0, 1.5, 0.0)]
symbols = sympy.symbols("a:d")

# %%
unused = [symbol for symbol, weight in zip(symbols, weights) if weight == 0]

# %%
assert len(unused) == 2, f"expected two zero weights, found {len(unused)}"
