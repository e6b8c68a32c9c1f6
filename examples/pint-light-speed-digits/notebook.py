# %%
import pint

units = pint.UnitRegistry()

# %%
# Detector code works in millimetres and nanoseconds; this constant is exact by definition.
reference = 299.792458
light = units.Quantity(1.0, "speed_of_light").m_as("mm / ns")

# %%
assert light == reference, f"the unit table gives {light!r}"
